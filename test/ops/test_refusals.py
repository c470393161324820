import numpy as np
import pytest

from gpu_infer_node import Engine, GpuInferError
from support.graphs import Net

CASES = {
    "Einsum 'y' has no kernel": lambda net, x: net.op("Einsum", x, equation="abcd->ad", name="y"),
    "Conv 'y' has no kernel for weights that are computed": lambda net, x: net.op(
        "Conv", x, net.input(2, 4, 1, 1), name="y"
    ),
    "Resize 'y' has no kernel": lambda net, x: net.op(
        "Resize", x, "", np.float32([1, 1, 2, 2]), mode="cubic", name="y"
    ),
}


@pytest.mark.parametrize("reason", CASES)
def test_what_has_no_kernel_is_named_and_still_runs_on_the_cpu(tmp_path, reason):
    net = Net()
    path = net.output(CASES[reason](net, net.input(1, 4, 5, 5))).save(tmp_path / "net.onnx")
    with pytest.raises(GpuInferError, match=reason):
        Engine(path, backend="opencl", allow_fallback=False)
    with Engine(path, backend="opencl") as engine:
        assert (engine.report.backend, engine.report.gpu_share) == ("cpu", 0)
        assert reason in str(engine.report.fallbacks[0])
        np.testing.assert_allclose(engine.run(net.feed)["y"], net.reference()["y"], atol=1e-5)
