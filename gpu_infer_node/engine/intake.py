"""The device's side of one frame format: two upload slots, and the launches that convert each."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..backends import Device, View
from ..frames import Frame, FrameFormat, Preprocessing
from ..ops.preprocess import preprocess
from .program import bind


class Intake:
    def __init__(
        self, device: Device, form: FrameFormat, recipe: Preprocessing, target: View, group: int
    ) -> None:
        self._device = device
        across, down = preprocess(form, recipe)
        slots = [device.allocate(-(-form.size // 16), "uint8") for _ in range(2)]
        halfway = device.allocate(across.threads, "float32").whole
        first = bind(device, across, {"raw": slots[0].whole}, halfway, group)
        other = replace(first, reads={**first.reads, "raw": slots[1].whole})
        second = bind(device, down, {"across": halfway}, target, group)
        self.calls = [first, other, second]
        *converts, finish = device.prepare(self.calls)
        self._slots = [(slot, [run, finish]) for slot, run in zip(slots, converts, strict=True)]
        self.verified = False

    def upload(self, frame: Frame) -> tuple[Callable[[], float], list[Any]]:
        """Into the slot that the frame before is not using. Gives its wait and its launches."""
        self._slots.reverse()
        slot, launches = self._slots[0]
        return self._device.upload(slot, frame.data), launches

    def release(self) -> None:
        for storage in {view.storage for call in self.calls for view in call.reads.values()}:
            self._device.release(storage)
