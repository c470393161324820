"""Tuning one model on one device: search its slowest layers, then put the whole to the test."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np

from ..backends import Device
from ..compiler.choices import Choice
from ..compiler.compiled import CompiledModel
from ..compiler.compiler import Compiler
from ..compiler.memory import plan_memory
from ..errors import DeviceError
from ..runtime.gpu_runner import GpuRunner
from ..verification.network import NetworkChecker
from ..verification.reference import Reference
from ..verification.replay import check_at_load
from .results import Results, Tuned, signature, tuned_layers
from .search import Search, race

_ROUNDS = 11
_NOISE = 1.05


class Tuner:
    """`plain` is the model as it has been verified on this device, with no tuning."""

    def __init__(self, device: Device, compiler: Compiler, plain: CompiledModel) -> None:
        self._device, self._compiler, self._plain = device, compiler, plain
        graph, choices = compiler.graph, plain.choices
        self._nodes = plan_memory(graph, choices.dtypes(graph), choices.joins).dispatched
        reference = Reference(compiler.model, graph.shapes)
        self._network = NetworkChecker(device, compiler, reference, plain.probe, lambda _: None)
        self._results = results = Results.of(device.info, plain.precision)
        if results.driver != device.info.driver:
            results.driver, results.tried = device.info.driver, {}

    def tune(self, seconds: float, on_progress: Callable[[float], None]) -> Tuned:
        """Goes on from where the last call stopped. `seconds` is for the search, not the checks."""
        results, info = self._results, self._device.info
        layers = {signature(self._compiler.graph, node) for node in self._nodes}
        with closing(GpuRunner(self._device, self._plain)) as plain:
            check_at_load(plain, self._plain)
            searched = self._search(plain, seconds, on_progress)
            # What is in use has won before, so one noisy race must not cost it its place.
            for choices, allowed in ((results.best, 1.0), (results.in_use, _NOISE)):
                found = {layer: choices[layer] for layer in layers & choices.keys()}
                kept, before, after = self._race(plain, found)
                if found and after < allowed * before:
                    break
            else:
                found, kept, after = {}, self._plain, before
        results.in_use = {k: v for k, v in results.in_use.items() if k not in layers} | found
        results.save()
        return Tuned(
            info.backend,
            str(info),
            info.software,
            results.precision,
            default_ms=1000 * before,
            tuned_ms=1000 * after,
            tuned_layers=len(kept.choices.tuned),
            searched=searched,
            largest_group=max((each.group for each in kept.plan.dispatches), default=1),
            file=str(results.path),
        )

    def _race(
        self, plain: GpuRunner, found: Mapping[str, Choice]
    ) -> tuple[CompiledModel, float, float]:
        """The tuned model, and the seconds before and after. They are infinite if it is wrong."""
        choices, probe = self._plain.choices, self._plain.probe
        tuning = {} if choices.usual.simple else tuned_layers(self._compiler.graph, found)
        outcome = self._network.check(replace(choices, tuned=tuning))
        if isinstance(outcome, DeviceError):
            return self._plain, race([partial(plain.run, probe)], _ROUNDS)[0], math.inf
        with closing(GpuRunner(self._device, outcome.compiled)) as tuned:
            before, after = race([partial(runner.run, probe) for runner in (plain, tuned)], _ROUNDS)
        return outcome.compiled, before, after

    def _search(
        self, plain: GpuRunner, seconds: float, on_progress: Callable[[float], None]
    ) -> float:
        program, choices, graph = plain.program, self._plain.choices, self._compiler.graph
        if choices.usual.simple or not program.commands:  # that is all that this device can run
            return 1.0
        times = np.median([self._device.profile(program.commands) for _ in range(3)], axis=0)
        shares = iter(times / times.sum())
        weights, nodes = defaultdict[str, float](float), {}
        for node, planned in zip(self._nodes, program.layers, strict=False):  # a head comes last
            share = sum(next(shares) for _ in planned.dispatches)
            if node.output not in choices.layers:  # a layer that had to step down stays there
                nodes[layer := signature(graph, node)] = node
                weights[layer] += float(share)
        started, left = time.monotonic(), sum(weights.values())
        for layer, weight in sorted(weights.items(), key=lambda pair: -pair[1]):
            search = Search(self._device, self._compiler, choices, nodes[layer], self._results)
            if not search.run(started + seconds):
                return max(1 - left, 0.0)
            left -= weight
            on_progress(max(1 - left, (time.monotonic() - started) / seconds))
        return 1.0
