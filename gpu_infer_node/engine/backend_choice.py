"""Loading a model on the first backend that verifies."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field

from ..cache import DamagedEntryError, Entry
from ..compiler.graph import Tensors
from ..compiler.source import ModelSource
from ..errors import CrashError, DeviceChangedError, DeviceError, GpuInferError, NoKernelError
from ..isolation import ChildProcesses
from ..runtime.watchdog import Watchdog
from ..settings import Settings
from .gpu_session import GpuSession
from .loader import Loader
from .selection import gpu_backends, pick_device

log = logging.getLogger(__name__)


@dataclass
class BackendChoice:
    """Remembers why each backend before the present one is not in use."""

    source: ModelSource
    settings: Settings
    watchdog: Watchdog
    children: ChildProcesses
    refusals: dict[str, str] = field(default_factory=dict)
    passed_over: dict[str, str] = field(default_factory=dict)  # these have no GPU
    hard_inputs: dict[str, list[Tensors]] = field(default_factory=dict)  # that a backend failed on
    _final: set[str] = field(default_factory=set)  # no retry can change these
    _loaders: dict[str, Loader] = field(default_factory=dict)

    def load_next(self) -> GpuSession | None:
        """None if only the CPU is left."""
        settings = self.settings
        for backend in gpu_backends(settings):
            if backend not in self.refusals | self.passed_over and (session := self._load(backend)):
                return session
        if settings.backend != "cpu" and not self.refusals and settings.device:
            reasons = " ".join(self.passed_over.values())
            self.refuse("", f"The device '{settings.device}'", reasons)
        elif settings.backend != "cpu" and not self.refusals:
            log.warning("No hardware GPU can be used, so the CPU is. 'gpu_infer doctor' says why.")
        return None

    def _load(self, backend: str) -> GpuSession | None:
        loader = None
        try:
            loader = self.loader(backend, fresh=False)
            with suppress(DeviceChangedError):  # since an earlier start listed the devices
                return self._load_with(loader)
            loader = self.loader(backend, fresh=True)
            return self._load_with(loader)
        except (DeviceError, NoKernelError) as error:
            if loader or backend == self.settings.backend or isinstance(error, CrashError):
                where = f"{backend} on {loader.info}" if loader else backend
                self.refuse(backend, where, str(error))
            else:
                self.passed_over[backend] = f"{backend}: {error}"
                log.info("Passed over %s: %s", backend, error)
            if isinstance(error, NoKernelError):
                self._final.add(backend)
        return None

    def _load_with(self, loader: Loader) -> GpuSession:
        with suppress(DeviceError, DamagedEntryError):
            if entry := loader.stored():
                return self.open(loader, entry)
        return self.open(loader, loader.compile())

    def loader(self, backend: str, fresh: bool) -> Loader:
        """The same one for the same device, as it counts the crashes that a disk cannot hold."""
        try:
            info = pick_device(backend, self.settings, fresh)
        except DeviceError as error:
            if fresh or backend != self.settings.backend or isinstance(error, CrashError):
                raise
            info = pick_device(backend, self.settings, fresh=True)  # it may be there by now
        if backend not in self._loaders or self._loaders[backend].info != info:
            self._loaders[backend] = Loader(self.source, info, self.settings, self.children)
        return self._loaders[backend]

    def open(self, loader: Loader, entry: Entry) -> GpuSession:
        return GpuSession(loader, entry, self.settings, self.watchdog)

    def refuse(self, backend: str, where: str, reason: str) -> None:
        """Raises the account of it if leaving a backend is not allowed."""
        account = f"{where} cannot run {self.source.name}. {reason.rstrip('.')}."
        if not self.settings.allow_fallback:
            raise GpuInferError(f"{account} Choose another backend, or set allow_fallback.")
        self.refusals[backend] = account

    def returned_to(self, backend: str) -> None:
        order = gpu_backends(self.settings)
        for name in ["", *order[order.index(backend) :]]:
            self.refusals.pop(name, None)
            self.passed_over.pop(name, None)
            self.hard_inputs.pop(name, None)

    def left_behind(self, is_on_cpu: bool) -> list[str]:
        """The backends that failed or were missing, and may work another time."""
        # A GPU's driver may not have been ready when the robot started.
        missing = self.passed_over if is_on_cpu else {}
        names = {*self.refusals, *missing} - self._final
        hopeless = {
            name
            for name in names & self._loaders.keys()
            if self._loaders[name].crashes.has_reproduced
        }
        return [name for name in gpu_backends(self.settings) if name in names - hopeless]
