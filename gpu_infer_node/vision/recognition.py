"""From the settings to a model that is ready for frames, and its family."""

from dataclasses import dataclass, replace

from .. import zoo
from ..errors import GpuInferError
from ..frames import Preprocessing
from ..graph import Model
from ..settings import Settings
from .families import FAMILIES, DetectorFamily, Family
from .families.family import producers
from .image_input import standardise_input

_RECIPE_SETTINGS = ("fit", "mean", "std", "channel_order", "yuv_range")
_OTHER_TASKS = {
    "segment": "segmentation",
    "semantic": "segmentation",
    "pose": "pose",
    "obb": "oriented-box",
}
_ROW_WIDTHS = {7: "oriented-box", 57: "pose"}  # of a table made by top-k or NMS
_USUAL_STRIDE = 32


@dataclass(frozen=True)
class Recognised:
    model: Model
    family: Family
    recipe: Preprocessing

    @property
    def task(self) -> str:
        return "detector" if isinstance(self.family, DetectorFamily) else "classifier"


def recognise(settings: Settings) -> Recognised:
    file = Model.read(zoo.locate(settings.model), settings.input_size, usual_size=True)
    model, takes_bytes = standardise_input(file)
    if any(0 in shape or not shape for shape in model.outputs.values()):
        _measure_outputs(model, settings.input_size)
    if task := _other_task(model):
        raise GpuInferError(
            f"{model.name} is a {task} model, and only detectors and classifiers are decoded: "
            "export a detection model, or use Engine to get its raw outputs."
        )
    family = FAMILIES[_family_name(model, settings.model_type)](model, settings)
    graph = model.proto.graph
    for unread in [value for value in graph.output if value.name not in family.outputs]:
        graph.output.remove(unread)
        del model.outputs[unread.name]
    recipe = replace(family.recipe, mean=(0,), std=(1 / 255,)) if takes_bytes else family.recipe
    overrides = {name: value for name in _RECIPE_SETTINGS if (value := getattr(settings, name))}
    return Recognised(model, family, replace(recipe, **overrides))


def _measure_outputs(model: Model, input_size: tuple[int, ...]) -> None:
    try:
        outputs = model.session().run(model.blank_inputs())
    except GpuInferError as error:
        if any(side % _USUAL_STRIDE for side in input_size):
            raise GpuInferError(
                f"{model.name} does not run at input_size {list(input_size)}: "
                f"most models need multiples of {_USUAL_STRIDE}."
            ) from error
        raise
    model.outputs = {name: getattr(output, "shape", ()) for name, output in outputs.items()}


def check_model_type(wish: str) -> None:
    if wish and wish not in FAMILIES:
        raise GpuInferError(f"model_type must be one of {', '.join(FAMILIES)}, not {wish!r}.")


def _family_name(model: Model, wish: str) -> str:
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


def _other_task(model: Model) -> str | None:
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
    if any(node.op_type in ("TopK", "NonMaxSuppression") for node in model.proto.graph.node):
        return _ROW_WIDTHS.get(first[2])
    last = producers(model).get(name)
    joins_channels = (
        last and last.op_type == "Concat" and last.attribute[0].i == 1 and first[1] < first[2]
    )
    return "pose or oriented-box" if last and joins_channels and len(last.input) > 2 else None


def read_any(settings: Settings) -> tuple[Model, Preprocessing | None]:
    """For measuring and checking: a network of no known family is fed arrays instead of frames."""
    try:
        found = recognise(settings)
    except GpuInferError:
        if settings.model_type or not (path := zoo.find(settings.model)):
            raise
        return Model.read(path, settings.input_size), None
    return found.model, found.recipe
