"""A future whose callbacks stay off the device's thread, so that they may call the engine."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress

from ..frames import Frame
from ..runtime.runner import Inference


class FrameFuture(Future[Inference]):
    def __init__(self, source: Callable[[], Frame], callbacks: Executor) -> None:
        super().__init__()
        self._source: Callable[[], Frame] | None = source
        self._callbacks = callbacks

    def take(self) -> Frame | None:
        """The frame, unless the future has been cancelled."""
        source, self._source = self._source, None
        return Frame.of(source()) if source and self.set_running_or_notify_cancel() else None

    def deliver(self, outcome: Inference | Exception) -> None:
        if self.cancelled():
            return
        if isinstance(outcome, Exception):
            self.set_exception(outcome)
        else:
            self.set_result(outcome)

    def add_done_callback(self, fn: Callable[[Future[Inference]], object]) -> None:
        def hand_over(_: object) -> None:
            with suppress(RuntimeError):  # the interpreter is exiting
                # The base class calls it at once, and logs what it raises.
                self._callbacks.submit(Future.add_done_callback, self, fn)

        super().add_done_callback(fn if self.done() else hand_over)
