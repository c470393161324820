"""The one thread that owns the device, and the order in which frames pass through it."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from ..errors import FORKED, GpuInferError, StoppedError
from ..frames import Frame
from .faults.watchdog import Watchdog
from .runner import Inference, Runner

T = TypeVar("T")
R = TypeVar("R", bound=Runner)
# The garbage collector may close an engine from one of these, and closing waits for them.
_ENGINE_THREADS = ("gpu_infer device", "gpu_infer audit", "gpu_infer watchdog")


@dataclass(eq=False)
class _Job:
    work: Callable[[], Any]  # for a frame job, gives the frame
    is_frame: bool = False
    future: "Future[Any]" = field(default_factory=Future)
    ticket: Any = None


class Pipeline(Generic[R]):
    """Jobs run in order. Cancelling a job's future drops it, unless it has begun."""

    runner: R

    def __init__(self, load: Callable[[Watchdog], R], hang_timeout: float) -> None:
        self._jobs: deque[_Job] = deque()
        self._unfinished: set[Future[Any]] = set()
        self._changed = threading.Condition()
        self._closed: GpuInferError | None = None  # what further jobs are told
        self._process = os.getpid()
        self._ended = threading.Event()
        self._watchdog = Watchdog(hang_timeout, self._abandon)
        self._thread = threading.Thread(target=self._serve, name="gpu_infer device", daemon=True)
        self._thread.start()

        def start() -> None:
            self.runner = load(self._watchdog)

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
        if os.getpid() != self._process:
            return
        self._shut()
        if threading.current_thread().name not in _ENGINE_THREADS:
            self._ended.wait()
            self._thread.join(0 if isinstance(self._closed, StoppedError) else None)

    def _shut(self) -> None:
        def release() -> None:
            if hasattr(self, "runner"):
                self.runner.close()

        with self._changed:
            if not self._closed:
                self._queue(_Job(release))
                self._closed = GpuInferError("This engine is closed. Make a new one.")

    def _abandon(self, hang: StoppedError) -> None:
        """The device's thread is stuck for good. Release everyone who waits for it."""
        with self._changed:
            self._closed, waiting = hang, list(self._unfinished)
            self._jobs.clear()
        for future in waiting:
            self._settle(future.set_exception, hang)
        self._ended.set()

    def _queue(self, job: _Job) -> "Future[Any]":
        if os.getpid() != self._process:
            raise GpuInferError(FORKED)
        with self._changed:
            if self._closed:
                raise type(self._closed)(*self._closed.args)
            self._unfinished.add(job.future)
            self._jobs.append(job)
            self._changed.notify()
        job.future.add_done_callback(lambda _: self._forget(job))
        return job.future

    def _forget(self, job: _Job) -> None:
        """A cancelled job lets go of its frame at once, however long the device is busy."""
        with self._changed, suppress(ValueError):
            self._unfinished.discard(job.future)
            self._jobs.remove(job)
        job.work, job.ticket = _nothing, None

    def _serve(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs or self._closed)
                if not self._jobs:
                    break
                job = None if self._jobs[0].is_frame else self._jobs.popleft()
            if job is None:
                self._stream()
            elif job.future.set_running_or_notify_cancel():
                try:
                    self._settle(job.future.set_result, job.work())
                except Exception as error:
                    self._settle(job.future.set_exception, error)
        self._watchdog.close()
        self._ended.set()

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
                self._settle(job.future.set_exception, error)
            else:
                self._settle(job.future.set_result, replace(inference, launched=launched))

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
                    self._settle(job.future.set_exception, error)

    def _settle(self, setter: Callable[[Any], None], value: Any) -> None:
        self._watchdog.rest()  # the caller goes on from here, and may hold the GIL for long
        with suppress(InvalidStateError):  # it was given up as hung, or cancelled meanwhile
            setter(value)


def _nothing() -> None:
    pass
