"""Model families: how each is recognised, fed and decoded."""

from ...errors import GpuInferError
from ...graph import Model
from .classifier import PlainClassifier
from .family import ClassifierFamily, DetectorFamily, Family
from .yolox import Yolox

__all__ = ["FAMILIES", "ClassifierFamily", "DetectorFamily", "Family", "recognise"]

FAMILIES: dict[str, type[Family]] = {
    "yolox": Yolox,
    "classifier": PlainClassifier,
}


def recognise(model: Model, model_type: str = "") -> Family:
    shapes = [declared.shape for declared in model.inputs.values()]
    if len(shapes) != 1 or len(shapes[0]) != 4 or shapes[0][:2] != (1, 3):
        raise GpuInferError(
            f"{model.name} takes {shapes}, not one colour image of [1, 3, height, width]. "
            "Use Engine to run it on arrays."
        )
    choices = [model_type] if model_type else list(FAMILIES)
    for name in choices:
        if FAMILIES[name].matches(model):
            return FAMILIES[name](model)
    raise GpuInferError(
        f"{model.name} gives {list(model.outputs.values())}, which is not the output of a model "
        f"of the type {' or '.join(choices)}. Use Engine to get its raw outputs."
    )
