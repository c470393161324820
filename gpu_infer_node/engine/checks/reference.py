"""The right answers: the model's own graph on ONNX Runtime, fed by OpenCV and Pillow."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import DeviceError
from ...frames import Frame, Preprocessing, on_cpu
from ...graph import Model
from ...graph.runtime import Session
from ..runner import Tensors
from .compare import Limits, compare

_MAX_LEVELS_OFF = 2.5  # OpenCV's own builds differ by a level or two


@dataclass(frozen=True)
class Sample:
    """What a device was given and what it made of it."""

    frame: Frame | None
    inputs: Tensors  # for a frame, as the device converted it
    outputs: Tensors


class Reference:
    """Each `check` raises DeviceError."""

    def __init__(self, model: Model, recipe: Preprocessing | None) -> None:
        self.model, self.recipe = model, recipe
        self._judged = model

    def judge_only(self, part: Model) -> None:
        """The part that runs on the device: before any top-k or NMS, and fed as the device was."""
        self._judged = part
        self.__dict__.pop("_judge", None)

    @cached_property
    def _judge(self) -> Session:
        return self._judged.session()

    def expected(self, sample: Sample) -> Tensors:
        return self._judge.run(sample.inputs) if sample.outputs else {}

    def inputs_for(self, frame: Frame) -> Tensors:
        assert self.recipe
        return dict.fromkeys(self.model.inputs, on_cpu.to_tensor(frame, self.recipe))

    def check(self, sample: Sample, limits: Limits) -> None:
        if sample.frame:
            self.check_conversion(sample.frame, sample.inputs)
        expected = self.expected(sample)
        for name, actual in sample.outputs.items():
            if not (difference := compare(actual, expected[name], limits)).acceptable:
                raise DeviceError(f"The output '{name}' is {difference}.")

    def check_conversion(self, frame: Frame, converted: Mapping[str, np.ndarray]) -> float:
        """Gives the largest error, in grey levels."""
        assert self.recipe
        ((name, expected),) = self.inputs_for(frame).items()
        levels = float(np.abs((converted[name] - expected) / self.recipe.gain[:, None, None]).max())
        if not levels <= _MAX_LEVELS_OFF:
            raise DeviceError(f"Converting {frame.format} is off by {levels:.0f} grey levels.")
        return levels
