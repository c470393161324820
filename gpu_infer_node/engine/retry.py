"""The way back from a downgrade: faster ways are verified again, away from the frames."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ..backends.discovery import gpu_nodes
from ..cache import DamagedEntryError, Entry
from ..compiler.graph import Tensors
from ..errors import DeviceError, GpuInferError
from . import jobs
from .backend_choice import BackendChoice
from .background import Background
from .gpu_session import GpuSession
from .loader import Loader
from .schedule import BackOff

Way = tuple[Loader, Entry]


class Retrier:
    """`post` runs work between frames. `switch` is called there, and says whether it succeeded."""

    def __init__(
        self,
        backends: BackendChoice,
        background: Background,
        post: Callable[[Callable[[], object]], None],
        switch: Callable[[Loader, Entry], bool],
    ) -> None:
        self._backends, self._background = backends, background
        self._post, self._switch = post, switch
        self._present: GpuSession | None = None
        # Each set of downgrades has a back-off of its own, so that a new one is retried soon.
        self._back_offs: dict[object, BackOff] = defaultdict(BackOff)
        self._downgrades: object = None
        self._ticket = 0  # of the one retry that is still wanted
        self._failed_switches: Counter[str] = Counter()

    def follow(self, present: GpuSession | None) -> None:
        """Plans a retry if there may be a faster way than this. None is the CPU."""
        self._present = present
        if self._list_downgrades() != self._downgrades:
            self._plan(0)

    def _list_downgrades(self) -> tuple[object, ...]:
        present = self._present
        own = present.fallbacks if present and _may_improve(present) else []
        return (*self._backends.left_behind(not present), *(each.action for each in own))

    def _plan(self, cost: float) -> None:
        self._downgrades, self._ticket = self._list_downgrades(), self._ticket + 1
        if self._downgrades:
            wait = self._back_offs[self._downgrades].next_wait(cost)
            self._background.after(wait, partial(self._retry, self._ticket))

    def _retry(self, ticket: int) -> None:
        present, started, faster = self._present, time.monotonic(), None
        try:
            faster = self._find_faster(present) if ticket == self._ticket else None
        finally:
            self._post(partial(self._conclude, ticket, faster, time.monotonic() - started))

    def _conclude(self, ticket: int, faster: Way | None, cost: float) -> None:
        if ticket == self._ticket and faster and not self._switch(*faster):
            self._failed_switches[faster[0].info.backend] += 1
        if ticket == self._ticket:
            self._plan(cost)

    def _find_faster(self, present: GpuSession | None) -> Way | None:
        backends = self._backends
        names = [
            name
            for name in backends.left_behind(not present)
            if gpu_nodes() or name in backends.refusals
        ]
        names += [present.info.backend] if present and _may_improve(present) else []
        # One that verifies in a child, but does not open here, must not stand in the others' way.
        for name in sorted(names, key=self._failed_switches.__getitem__):
            with suppress(GpuInferError):
                if not present or name != present.info.backend:
                    loader = backends.loader(name, fresh=True)
                    return loader, _revived(loader, backends.hard_inputs.get(name, []))
                if entry := _improved(present):
                    return present.loader, entry
        return None


def _may_improve(session: GpuSession) -> bool:
    is_slowed = session.compiled.driver_faults or session.failed_frames
    return bool(is_slowed) and not session.loader.crashes.has_reproduced


def _revived(loader: Loader, hard_inputs: list[Tensors]) -> Entry:
    """Replaying a stored model takes a moment, where compiling can take minutes."""
    with suppress(DeviceError, DamagedEntryError):
        if not hard_inputs and (entry := loader.stored()):
            loader.run(jobs.replay, entry)
            return entry
    return loader.store(loader.verify(loader.afresh(), hard_inputs).compiled)


def _improved(session: GpuSession) -> Entry | None:
    loader, faults = session.loader, session.compiled.driver_faults
    if faults:
        compiled = loader.verify(loader.afresh(), session.entry.read().hard_inputs).compiled
        if compiled.driver_faults < faults:
            return loader.store(compiled)
    if frames := session.failed_frames:
        loader.run(jobs.replay, session.entry, frames)
        return session.entry
    return None
