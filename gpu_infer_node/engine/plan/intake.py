"""The device's side of one frame format: two upload slots, and the launches that convert each."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...backends import Arena, View
from ...frames import Frame, FrameFormat, Preprocessing
from ...ops.preprocess import preprocess
from .target import Target


class Intake:
    def __init__(
        self,
        target: Target,
        arena: Arena,
        form: FrameFormat,
        recipe: Preprocessing,
        out: View,
        group: int,
    ) -> None:
        self.arena, self._direct = arena, form.size > target.blocking.pixel_buffer_bytes
        across, down = preprocess(form, recipe)
        slots = [arena.allocate(-(-form.size // 16), "uint8") for _ in range(2)]
        self.halfway = arena.allocate(across.threads, "float32")
        (first,) = target.bind(arena, across, {"raw": slots[0].whole}, self.halfway.whole, group)
        (second,) = target.bind(arena, down, {"across": self.halfway.whole}, out, group)
        first, second = target.pace([first, second])
        self.calls = [first, replace(first, reads={**first.reads, "raw": slots[1].whole}), second]
        *converts, finish = arena.device.prepare(self.calls)
        self._slots = [(slot, [run, finish]) for slot, run in zip(slots, converts, strict=True)]

    def upload(self, frame: Frame) -> tuple[Callable[[], float], list[Any]]:
        """Into the slot that the frame before is not using. Gives its wait and its launches."""
        self._slots.reverse()
        slot, launches = self._slots[0]
        return self.arena.device.upload(slot, frame.data, self._direct), launches
