"""The whole network against the reference, on the probe and on live inputs."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from ..backends import Device
from ..compiler.choices import Choices
from ..compiler.compiled import CompiledModel
from ..compiler.compiler import Compiler
from ..compiler.graph import Tensors
from ..errors import DeviceError, TooLargeError, WrongResultError
from ..frames import Preprocessing
from ..runtime.gpu_runner import GpuRunner
from ..runtime.runner import Inference
from .compare import LIVE, NETWORK, Limits
from .findings import Verified
from .probe import probe_inputs
from .reference import Reference
from .rounding import Rounding, rounding_of


class TooCoarseError(DeviceError):
    """The device is right as far as halves allow, and that is not accurate enough."""


def choose_probe(compiler: Compiler, reference: Reference, recipe: Preprocessing | None) -> Tensors:
    """Without a recipe, the first layer's output shows whether white is 1 or 255."""
    graph, declared = compiler.graph, compiler.model.inputs
    convolutions = [n.output for n in graph.nodes if n.op == "Conv" and n.output not in graph.added]
    if recipe or not convolutions:
        return probe_inputs(declared, recipe)

    def distance_from_one(inputs: Tensors) -> float:
        (first,) = reference.run(inputs, convolutions[:1]).values()
        return abs(math.log(float(np.abs(first).mean()) + 1e-9))

    return min((probe_inputs(declared, None, white) for white in (1, 255)), key=distance_from_one)


@dataclass
class NetworkChecker:
    device: Device
    compiler: Compiler
    reference: Reference
    probe: Tensors
    on_timed: Callable[[float], None]  # is told how long a run took, before one in one piece

    def check(self, choices: Choices, live: Sequence[Tensors] = ()) -> Verified | DeviceError:
        compiled = replace(
            self.compiler.compile(choices),
            rounding=rounding_of(self.compiler.graph, choices),
            probe=self.probe,
        )
        try:
            with closing(GpuRunner(self.device, compiled)) as runner:
                compiled = self._with_probe_outputs(runner, compiled)
                return Verified(compiled, all(self._is_right(runner, compiled, x) for x in live))
        except TooLargeError:
            raise
        except DeviceError as error:
            return error

    def _with_probe_outputs(self, runner: GpuRunner, compiled: CompiledModel) -> CompiledModel:
        """First a kernel at a time, and then as frames run."""
        limits = NETWORK[compiled.precision]
        for stepwise in (True, False):
            started = time.perf_counter()
            run = runner.trial(self.probe, stepwise)
            self.on_timed(seconds := time.perf_counter() - started)
            self._judge(runner, run, limits, compiled.rounding)
        if compiled.precision == "fp16":
            try:
                self._judge(runner, run, limits, {})
            except WrongResultError as error:
                raise TooCoarseError(str(error)) from error
        produced = runner.produced(run)
        outputs = {name: produced[name] for name in runner.read_for_frames}
        return replace(compiled, probe_outputs=outputs, seconds=seconds)

    def _is_right(self, runner: GpuRunner, compiled: CompiledModel, inputs: Tensors) -> bool:
        try:
            self._judge(
                runner, runner.trial(inputs, False), LIVE[compiled.precision], compiled.rounding
            )
        except WrongResultError:
            return False
        return True

    def _judge(self, runner: GpuRunner, run: Inference, limits: Limits, rounding: Rounding) -> None:
        self.reference.check(run.fed, runner.produced(run), runner.head, limits, rounding)
