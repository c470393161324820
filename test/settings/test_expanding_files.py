"""Small files that would take for ever, or raise something else than GpuInferError."""

import pytest

from gpu_infer_node import GpuInferError
from gpu_infer_node.settings import Settings, resolve
from gpu_infer_node.vision.labels import read_labels

ALIASES = ", ".join(["&a0 [x, x]", *(f"&a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(12))])
CHAIN = ", ".join(["&a0 [x]", *(f"&a{n + 1} [*a{n}]" for n in range(1100))])
VALUES = {
    "aliases": f"[{ALIASES}]",
    "chain": f"[{CHAIN}]",
    "circle": "&a [*a]",
    "nesting": "[" * 5000 + "]" * 5000,
    "digits": "9" * 400,
    "more digits": "0x" + "f" * 9000,
    "tag": "!!timestamp x",
}


@pytest.mark.parametrize("kind", VALUES)
@pytest.mark.parametrize("name", ["hang_timeout", "backend", "mean"])
def test_a_board_file(tmp_path, kind, name):
    (file := tmp_path / "board.yaml").write_text(
        f"/**: {{ros__parameters: {{{name}: {VALUES[kind]}}}}}"
    )
    with pytest.raises(GpuInferError, match=r"board\.yaml") as refusal:
        resolve({"board": file})
    assert len(str(refusal.value)) < 500


@pytest.mark.parametrize("kind", ["aliases", "chain", "circle", "nesting"])
def test_a_label_file(tmp_path, kind):
    (file := tmp_path / "data.yaml").write_text(f"names: {{a: {VALUES[kind]}}}")
    with pytest.raises(GpuInferError, match="limit"):
        read_labels(file)


def test_a_few_aliases_are_fine(tmp_path):
    text = "detector: &same {ros__parameters: {precision: fp16}}\nclassifier: *same"
    (file := tmp_path / "board.yaml").write_text(text)
    assert resolve({"board": file}, "classifier").precision == "fp16"


def test_a_huge_number_as_a_keyword():
    with pytest.raises(GpuInferError, match="top_k must be"):
        Settings().changed({"top_k": 10**400})
