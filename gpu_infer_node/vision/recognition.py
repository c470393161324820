"""From the settings to a model that is ready for frames, and its family."""

from dataclasses import dataclass, replace

from .. import zoo
from ..compiler.reading import read_model
from ..compiler.source import ModelSource, Outline
from ..errors import GpuInferError
from ..frames import Preprocessing
from ..settings import Settings
from .families import FAMILIES, DetectorFamily, Family
from .families.family import producers

_RECIPE_SETTINGS = ("fit", "mean", "std", "channel_order", "yuv_range")
_OTHER_TASKS = {
    "segment": "segmentation",
    "semantic": "segmentation",
    "pose": "pose",
    "obb": "oriented-box",
}
_ROW_WIDTHS = {7: "oriented-box", 57: "pose"}  # of a table made by top-k or NMS


@dataclass(frozen=True)
class Recognised:
    source: ModelSource
    family: Family
    recipe: Preprocessing

    @property
    def task(self) -> str:
        return "detector" if isinstance(self.family, DetectorFamily) else "classifier"


def recognise(settings: Settings) -> Recognised:
    file = read_model(zoo.locate(settings.model), settings.input_size, for_frames=True)
    model = file.outline
    if task := _other_task(model):
        raise GpuInferError(
            f"{model.name} is a {task} model, and only detectors and classifiers are decoded: "
            "export a detection model, or use Engine to get its raw outputs."
        )
    family = FAMILIES[_family_name(model, settings.model_type)](model, settings)
    recipe = family.recipe
    if model.takes_bytes:
        recipe = replace(recipe, mean=(0,), std=(1 / 255,))
    overrides = {name: value for name in _RECIPE_SETTINGS if (value := getattr(settings, name))}
    read = {name: shape for name, shape in model.outputs.items() if name in family.outputs}
    outline, recipe = replace(model, outputs=read), replace(recipe, **overrides)
    return Recognised(ModelSource(outline, file.onnx, recipe, family.head), family, recipe)


def check_model_type(wish: str) -> None:
    if wish and wish not in FAMILIES:
        raise GpuInferError(f"model_type must be one of {', '.join(FAMILIES)}, not {wish!r}.")


def _family_name(model: Outline, wish: str) -> str:
    shapes = [list(shape) for shape in model.outputs.values()]
    check_model_type(wish)
    fitting = [name for name in ([wish] if wish else FAMILIES) if FAMILIES[name].fits(model)]
    if not fitting:
        raise GpuInferError(
            f"{model.name} gives {shapes}, which is not the output of "
            f"{wish or ', '.join(FAMILIES)}: use Engine to get its raw outputs."
        )
    likely = (
        fitting
        if len(fitting) == 1
        else [name for name in fitting if FAMILIES[name].is_likely(model)]
    )
    if len(likely) != 1:
        raise GpuInferError(
            f"{model.name} gives {shapes}, which can be read in more than one way: "
            f"set model_type to {' or '.join(fitting)}."
        )
    return likely[0]


def _other_task(model: Outline) -> str | None:
    """By the metadata; else by the extra outputs or columns, which would pass for classes."""
    if isinstance(task := model.metadata("task"), str):
        return _OTHER_TASKS.get(task)
    (name, first), *others = model.outputs.items()
    if len(first) == 3 and any(len(shape) == 4 and shape[-1] > 1 for _, shape in others):
        return "segmentation"
    if len(first) == 4 and first[2:] == next(iter(model.inputs.values())).shape[2:]:
        return "segmentation"
    if len(first) != 3:
        return None
    if any(node.op_type in ("TopK", "NonMaxSuppression") for node in model.operators):
        return _ROW_WIDTHS.get(first[2])
    last = producers(model).get(name)
    joins_channels = last and last.op_type == "Concat" and last.axis == 1 and first[1] < first[2]
    return "pose or oriented-box" if last and joins_channels and len(last.inputs) > 2 else None


def read_any(settings: Settings) -> ModelSource:
    """For measuring and checking: a network of no known family is fed arrays instead of frames."""
    try:
        return recognise(settings).source
    except GpuInferError:
        if settings.model_type or not (path := zoo.find(settings.model)):
            raise
        return read_model(path, settings.input_size)
