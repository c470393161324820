"""Loading a model on one device, with all that earlier starts learnt of the pair."""

import copy
import os
from collections.abc import Mapping
from dataclasses import replace

from ..backends import DeviceInfo
from ..errors import DeviceError, NoKernelError, StoppedError, TooLargeError
from ..frames import Preprocessing
from ..graph import Model
from ..isolation import isolated
from ..settings import Settings
from .checks.inspector import IncurableError
from .checks.ladder import describe
from .checks.reference import Reference
from .faults import crashes, verdicts
from .faults.verdicts import Verdict
from .faults.watchdog import Watchdog
from .gpu_runner import GpuRunner, Scrutiny
from .plan.choices import Choice, Choices
from .plan.target import default_blocking
from .tuning.results import Results

_MAX_CRASHES = 2  # one may be a power cut
_CAUTIOUS_GROUP = 4


def first_verdict(info: DeviceInfo, settings: Settings) -> Verdict:
    group = min(default_blocking(info).group, info.max_group)
    return Verdict(
        Choices.all(Choice(group, not info.compute, settings.precision), joins=info.compute)
    )


class Loader:
    def __init__(
        self, reference: Reference, info: DeviceInfo, settings: Settings, watchdog: Watchdog
    ) -> None:
        self._reference, self.info, self._settings = reference, info, settings
        self._watchdog = watchdog
        device = info.backend, info.name, info.driver, info.max_group, info.max_texture
        how = settings.precision, settings.max_dispatch_ms, default_blocking(info)
        self._key = verdicts.key_for(reference.model.digest, device, how)
        self._tuned: Mapping[str, Choice] = Results.of(info, settings.precision).in_use

    def load(self) -> GpuRunner:
        if crashes.count(self._key) >= _MAX_CRASHES:
            verdicts.remember(self._key, self._after_crashes())
            crashes.forget(self._key)
        known = verdicts.recall(self._key)
        if known and known.refusal:
            afresh = f"'gpu_infer verify --backend {self.info.backend}' tries afresh"
            raise DeviceError(f"{known.refusal} This is remembered; {afresh}.")
        return self._start(
            known or first_verdict(self.info, self._settings), Scrutiny(by_layer=not known)
        )

    def load_to_tune(self, tuned: Mapping[str, Choice]) -> GpuRunner:
        """With these in place of the stored tuning. Their faults are not remembered."""
        self._tuned = tuned
        if not tuned:
            return self.load()
        verdict = verdicts.recall(self._key) or first_verdict(self.info, self._settings)
        arguments = self.info, self._settings, verdict, Scrutiny(), self._watchdog
        return GpuRunner(self._reference, *arguments, tuned)

    def load_afresh(self, scrutiny: Scrutiny) -> GpuRunner:
        verdicts.forget(self._key)
        crashes.forget(self._key)
        return self._start(first_verdict(self.info, self._settings), scrutiny)

    def reload(self, failed: GpuRunner, scrutiny: Scrutiny) -> GpuRunner:
        """After a fault mid-run. A refusal now is not remembered: a reboot may well cure it."""
        return self._open(failed.verdict, scrutiny)

    def remember(self, verdict: Verdict) -> None:
        verdicts.remember(self._key, verdict)

    def _start(self, verdict: Verdict, scrutiny: Scrutiny) -> GpuRunner:
        try:
            try:
                return self._open(verdict, scrutiny)
            except (IncurableError, TooLargeError):
                raise
            except DeviceError:  # the device may have been lost on the way; a new context tells
                return self._open(verdict, scrutiny)
        except IncurableError as error:
            self.remember(replace(verdict, refusal=str(error)))
            raise

    def _open(self, verdict: Verdict, scrutiny: Scrutiny) -> GpuRunner:
        with crashes.marked(self._key):
            runner = GpuRunner(
                self._reference,
                self.info,
                self._settings,
                copy.deepcopy(verdict),
                scrutiny,
                self._watchdog,
                self._tuned,
            )
        self.remember(runner.verdict)
        return runner

    def _after_crashes(self) -> Verdict:
        """Try gentler ways in a process that can be spared."""
        verdict = first_verdict(self.info, self._settings)
        start, fault = (
            verdict.choices.usual,
            "The driver crashed or hung the process twice running.",
        )
        ways = [
            replace(start, precision="fp32"),
            Choice(min(start.group, _CAUTIOUS_GROUP), True, "fp32"),
        ]
        model, recipe = self._reference.model, self._reference.recipe
        for way in (way for way in dict.fromkeys(ways) if way != start):
            gentler = Verdict(
                Choices.all(way, self.info.compute), [("Loading", fault, describe(start, way))]
            )
            try:
                return isolated(try_out, model, recipe, self.info, self._settings, gentler)
            except (DeviceError, NoKernelError):
                continue
        return replace(verdict, refusal=f"{fault} Gentler settings fail too.")


def try_out(
    model: Model,
    recipe: Preprocessing | None,
    info: DeviceInfo,
    settings: Settings,
    verdict: Verdict,
) -> Verdict:
    """Load and check a model, leaving no trace. For a process of its own, which a hang ends."""

    def give_up(error: StoppedError) -> None:
        os.write(2, str(error).encode())
        os._exit(1)

    watchdog = Watchdog(settings.hang_timeout, give_up)
    return GpuRunner(
        Reference(model, recipe), info, settings, verdict, Scrutiny(), watchdog, {}
    ).verdict
