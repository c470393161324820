"""What detectors and classifiers share: a model, its labels, and the engine that runs it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from .. import zoo
from ..engine import Engine, Inference, Report, configure
from ..errors import GpuInferError, did_you_mean
from ..frames import Frame
from ..paths import user_path
from ..settings import Settings, User
from .labels import load_labels
from .recognition import check_model_type, recognise

Result = TypeVar("Result")
Self = TypeVar("Self", bound="Task[Any]")


class Task(ABC, Generic[Result]):
    name: ClassVar[str]
    default_model: ClassVar[str]
    user: ClassVar[User]

    def __init__(self, model: str | Path | None = None, **settings: Any) -> None:
        self.settings = chosen = self.configure({**settings, "model": model})
        found = recognise(chosen)
        self._check_task(chosen.model, found.task)
        self.family, self.recipe = found.family, found.recipe
        self.labels = load_labels(
            chosen.labels, found.source.outline, self.name, self.family.class_count
        )
        self.check_classes(chosen.classes)
        self.engine = Engine.of(found.source, chosen)

    @classmethod
    def configure(cls, chosen: Mapping[str, Any]) -> Settings:
        settings = configure(chosen, cls.name)
        return replace(settings, model=settings.model or cls.default_model)

    @classmethod
    def check_at_once(cls, values: Mapping[str, Any]) -> None:
        """Whatever can be told of these settings without reading a file."""
        check_model_type(values.get("model_type", ""))
        if model := values.get("model"):
            zoo.check_name(model)
        if model in zoo.MODELS:
            cls._check_task(model, zoo.MODELS[model].task)
        if values.get("labels") and not os.path.exists(path := user_path(values["labels"])):
            raise GpuInferError(f"The label file {path} does not exist.")

    @classmethod
    def _check_task(cls, model: str, task: str) -> None:
        if task != cls.name:
            raise GpuInferError(f"{model} is a {task}: run it as one, not as a {cls.name}.")

    @property
    def report(self) -> Report:
        return self.engine.report

    def __call__(self, image: Frame | np.ndarray) -> list[Result]:
        """Best first, for a BGR array or a Frame."""
        return self.decode(self.engine.infer(Frame.of(image)), self.settings)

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
