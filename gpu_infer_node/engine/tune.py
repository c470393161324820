"""Tuning on request: the untuned model is verified first, and the search gets a device's thread."""

from collections.abc import Callable
from contextlib import closing

from ..backends import DeviceInfo
from ..compiler.compiler import Compiler
from ..compiler.importer.model import Model
from ..compiler.source import ModelSource
from ..isolation import ChildProcesses
from ..runtime.device_thread import DeviceThread
from ..settings import Settings
from ..tuning.results import Tuned
from ..tuning.tuner import Tuner
from .loader import Loader


def tune(
    source: ModelSource,
    info: DeviceInfo,
    settings: Settings,
    seconds: float,
    on_progress: Callable[[float], None],
) -> Tuned:
    loader = Loader(source, info, settings, ChildProcesses(), tuned={})
    plain = loader.compile().read()
    compiler = Compiler(Model.of(source), loader.request.target, source.head)

    def search() -> Tuned:
        with closing(thread.watchdog.open_device(info)) as device:
            thread.watchdog.allow_for(plain.seconds)
            return Tuner(device, compiler, plain).tune(seconds, on_progress)

    with closing(DeviceThread(settings.hang_timeout)) as thread:
        return thread.call(search)
