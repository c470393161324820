import numpy as np
import pytest

from support.graphs import OLD_REFERENCE, Net, check


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool"])
def test_odd_shapes(device, precision, op):
    net = Net([len(op), precision == "fp16"], opset=19)
    for case in range(8):
        size = net.random.integers(1, 5, 2)
        dilations = net.random.integers(1, 3, 2)
        image = (size - 1) * dilations + net.random.integers(2, 9, 2)
        x = net.inner(net.input(1 + case % 2, int(net.random.integers(1, 14)), *image.tolist()))
        attributes = dict(
            kernel_shape=size.tolist(),
            dilations=dilations.tolist(),
            strides=net.random.integers(1, 4, 2).tolist(),
            pads=net.random.integers(0, np.tile(size, 2)).tolist(),
            ceil_mode=case // 2 % 2,
        )
        if op == "AveragePool":
            attributes["count_include_pad"] = case // 4
            if case // 4 and OLD_REFERENCE:
                attributes |= dict(ceil_mode=0, pads=[min(attributes["pads"])] * 4)
        net.output(net.op(op, x, **attributes))
    check(net, device, precision)


def test_padding_never_wins_a_maximum(device, precision):
    net = Net()
    negative = net.op("Sub", net.input(1, 5, 6, 6), 9.0)
    net.output(net.op("MaxPool", negative, kernel_shape=[5, 5], pads=[2] * 4))
    net.output(net.op("MaxPool", negative, kernel_shape=[2, 2], auto_pad="SAME_LOWER"))
    check(net, device, precision)


def test_global_pools_past_a_drivers_loop_limit(device, precision):
    net = Net()
    for shape in [(2, 13, 7, 7), (1, 2, 300, 301)]:
        x = net.op("Add", net.input(*shape), 1.0)
        net.output(net.op("GlobalAveragePool", x), net.op("GlobalMaxPool", x))
    check(net, device, precision)
