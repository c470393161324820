"""After a fault mid-run: restart the device, else verify layer by layer, else leave the backend."""

import logging
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from ..cache import Entry
from ..compiler.graph import Tensors
from ..errors import DeviceError, HangError, IncurableError
from ..frames import Frame
from .backend_choice import BackendChoice
from .gpu_session import GpuSession
from .report import Fallback

# A device that needs this many restarts within the hour, with no layer to blame, is left.
_MAX_RESTARTS, _RESTART_SECONDS = 3, 3600
_PAUSES = 0, 0.25, 0.5  # before each try at a restart, as a GPU takes a moment to reset

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fault:
    account: str
    given: Frame | Tensors | None = None  # the input that showed it
    attempt: int = 0  # how many recoveries that input has had
    remedy: Entry | None = None  # a compiled model that has verified on that input


class Recovery:
    def __init__(self, backends: BackendChoice) -> None:
        self._backends = backends
        self._restarts: dict[str, list[float]] = defaultdict(list)  # their times, by backend
        self._is_restart_untested = False
        self.events: list[Fallback] = []

    def recover(self, failed: GpuSession, fault: Fault) -> GpuSession | None:
        """`failed` has been closed. None if only the CPU is left."""
        log.warning("%s Restarting %s.", fault.account, failed.info.name)
        self.expire()
        restarts = self._restarts[failed.info.backend]
        if fault.attempt == 1 and self._is_restart_untested:  # it did not help
            del restarts[-1:], self.events[-1:]
        self._is_restart_untested = False
        try:
            if len(restarts) >= _MAX_RESTARTS and not fault.remedy:
                raise DeviceError(f"It failed again after {_MAX_RESTARTS} restarts.")
            session = self._reopen(failed, fault)
        except HangError:
            raise
        except Exception as error:
            backend, reason = failed.info.backend, f"{fault.account.rstrip('.')}. {error}"
            if fault.attempt or isinstance(error, IncurableError):  # the probe may not show it
                failed.loader.discard()
                self._backends.hard_inputs[backend] = failed.live_inputs(fault.given)
            self._backends.refuse(backend, str(failed), reason)
            return self._backends.load_next()
        if session.compiled.workarounds == failed.compiled.workarounds:
            restarts.append(time.monotonic())
            self.events.append(
                Fallback(fault.account, "Restarted the device, which then verified.")
            )
        return session

    def _reopen(self, failed: GpuSession, fault: Fault) -> GpuSession:
        for pause in () if fault.attempt else _PAUSES:
            time.sleep(pause)
            with suppress(Exception):  # whatever it is, a new process is tried next
                session = self._backends.open(failed.loader, fault.remedy or failed.entry)
                self._is_restart_untested = not fault.remedy
                return session
        return self._backends.open(failed.loader, failed.loader.compile(*failed.case(fault.given)))

    def expire(self) -> bool:
        """Forgets the restarts of over an hour ago. Says whether that changes the events."""
        for times in self._restarts.values():
            times[:] = [at for at in times if at > time.monotonic() - _RESTART_SECONDS]
        expired = max(len(self.events) - sum(map(len, self._restarts.values())), 0)
        del self.events[:expired]
        return bool(expired)
