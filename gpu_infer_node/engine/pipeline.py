"""The one thread that owns the device, and the order in which frames pass through it."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ..errors import GpuInferError
from ..frames import Frame
from .runner import Inference, Runner

T = TypeVar("T")


@dataclass(eq=False)
class _Job:
    work: Callable[[], Any]  # for a frame job, gives the frame
    is_frame: bool = False
    future: "Future[Any]" = field(default_factory=Future)
    queued: float = field(default_factory=time.perf_counter)
    ticket: Any = None


class Pipeline:
    """Jobs run in order. Cancelling a job's future drops it, unless it has begun."""

    runner: Runner

    def __init__(self, load: Callable[[], Runner]) -> None:
        self._jobs: deque[_Job] = deque()
        self._changed = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._serve, name="gpu_infer device", daemon=True)
        self._thread.start()

        def start() -> None:
            self.runner = load()

        try:
            self.call(start)
        except BaseException:
            self._shut()
            raise

    def call(self, work: Callable[[], T]) -> T:
        """Run on the device's thread, between frames."""
        result: T = self._queue(_Job(work)).result()
        return result

    def submit(self, frame: Callable[[], Frame]) -> "Future[Inference]":
        """`frame` is called only when its turn comes, so a dropped frame is never decoded."""
        return self._queue(_Job(frame, is_frame=True))

    def close(self) -> None:
        """Finish the jobs that are queued, then give the device back."""
        self._shut()
        if threading.current_thread() is not self._thread:  # the garbage collector may call here
            self._thread.join()

    def _shut(self) -> None:
        def release() -> None:
            if hasattr(self, "runner"):
                self.runner.close()

        with self._changed:
            if not self._closed:
                self._queue(_Job(release))
                self._closed = True

    def _queue(self, job: _Job) -> "Future[Any]":
        with self._changed:
            if self._closed:
                raise GpuInferError("This engine is closed. Make a new one.")
            self._jobs.append(job)
            self._changed.notify()
        job.future.add_done_callback(lambda _: self._forget(job))
        return job.future

    def _forget(self, job: _Job) -> None:
        """A cancelled job lets go of its frame at once, however long the device is busy."""
        with self._changed, suppress(ValueError):
            self._jobs.remove(job)
        job.work, job.ticket = _nothing, None

    def _serve(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs or self._closed)
                if not self._jobs:
                    return
                job = None if self._jobs[0].is_frame else self._jobs.popleft()
            if job is None:
                self._stream()
            elif job.future.set_running_or_notify_cancel():
                try:
                    job.future.set_result(job.work())
                except Exception as error:
                    job.future.set_exception(error)

    def _stream(self) -> None:
        """While frames keep coming, each uploads as the one before it finishes computing."""
        following = self._upload_next()
        while job := following:
            following, launched = None, time.perf_counter()
            try:
                self.runner.launch(job.ticket)
                self.runner.linger(job.ticket)
                following = self._upload_next()
                inference = self.runner.collect(job.ticket)
            except Exception as error:
                job.future.set_exception(error)
            else:
                inference.timing["queue_ms"] = 1000 * (launched - job.queued)
                job.future.set_result(inference)

    def _upload_next(self) -> _Job | None:
        while True:
            with self._changed:
                if not self._jobs or not self._jobs[0].is_frame:
                    return None
                job = self._jobs.popleft()
            if job.future.set_running_or_notify_cancel():
                try:
                    job.ticket = self.runner.upload(job.work())
                    return job
                except Exception as error:
                    job.future.set_exception(error)


def _nothing() -> None:
    pass
