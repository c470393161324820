"""What detectors and classifiers share: a model, its labels, and the engine that runs it."""

from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from .. import zoo
from ..engine import Engine, Inference, Report, configure
from ..errors import GpuInferError, did_you_mean
from ..frames import Frame, Preprocessing
from ..graph import Model
from ..settings import Settings, User
from .families import DetectorFamily, Family, recognise
from .labels import load_labels

Result = TypeVar("Result")
Self = TypeVar("Self", bound="Task[Any]")

_RECIPE_SETTINGS = ("fit", "mean", "std", "channel_order", "yuv_range")


def task_of(family: Family) -> str:
    return "detector" if isinstance(family, DetectorFamily) else "classifier"


def recipe_for(family: Family, settings: Settings) -> Preprocessing:
    overrides = {name: value for name in _RECIPE_SETTINGS if (value := getattr(settings, name))}
    return replace(family.recipe, **overrides)


class Task(ABC, Generic[Result]):
    name: ClassVar[str]
    default_model: ClassVar[str]
    user: ClassVar[User]

    def __init__(self, model: str | Path | None = None, **settings: Any) -> None:
        chosen = configure({**settings, "model": model}, self.name)
        self.settings = chosen = replace(chosen, model=chosen.model or self.default_model)
        onnx_model = Model.read(zoo.locate(chosen.model), chosen.input_size)
        self.family = recognise(onnx_model, chosen.model_type)
        if (actual := task_of(self.family)) != self.name:
            raise GpuInferError(
                f"{chosen.model} is a {actual}. Run it as one, not as a {self.name}."
            )
        self.labels = load_labels(chosen.labels, self.name, self.family.class_count)
        self.check_classes(chosen.classes)
        self.recipe = recipe_for(self.family, chosen)
        self.engine = Engine.for_frames(onnx_model, self.recipe, chosen)

    @property
    def report(self) -> Report:
        return self.engine.report

    def __call__(self, image: Frame | np.ndarray) -> list[Result]:
        """Best first, for a BGR array or a Frame."""
        frame = Frame.of(image)
        return self.decode(self.engine.submit(lambda: frame).result(), self.settings)

    @abstractmethod
    def decode(self, inference: Inference, settings: Settings) -> list[Result]: ...

    def check_classes(self, classes: tuple[str, ...]) -> None:
        for name in classes:
            if name not in self.labels:
                raise GpuInferError(
                    f"classes: {self.settings.model} has no label '{name}'."
                    + did_you_mean(name, self.labels)
                )

    def wanted(self, class_indices: np.ndarray, settings: Settings) -> np.ndarray:
        """Which of these classes the `classes` setting keeps."""
        if not settings.classes:
            return np.ones(len(class_indices), bool)
        return np.array([label in settings.classes for label in self.labels])[class_indices]

    def close(self) -> None:
        self.engine.close()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
