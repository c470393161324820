"""Tuning one model on one device: search its slowest layers, then put the whole to the test."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...backends import DeviceInfo
from ...frames import Preprocessing
from ...graph import Model
from ...settings import Settings
from ..checks.probe import probe_inputs
from ..checks.reference import Reference
from ..faults.watchdog import Watchdog
from ..gpu_runner import GpuRunner
from ..loader import Loader
from ..pipeline import Pipeline
from ..plan.choices import Choice
from .results import Results, signature
from .search import Search, race

_ROUNDS = 11
_NOISE = 1.05


@dataclass(frozen=True)
class Tuned:
    backend: str
    device: str
    software: bool
    precision: str
    default_ms: float
    tuned_ms: float
    tuned_layers: int
    searched: float  # the share of the network's time whose layers have been searched to the end
    largest_group: int
    file: str


def tune(
    model: Model,
    recipe: Preprocessing | None,
    info: DeviceInfo,
    settings: Settings,
    seconds: float,
    on_progress: Callable[[float], None],
) -> Tuned:
    """Goes on from where the last call stopped. `seconds` is for the search, not the checks."""

    @contextmanager
    def loaded(tuned: Mapping[str, Choice]) -> Iterator[Pipeline[GpuRunner]]:
        def load(watchdog: Watchdog) -> GpuRunner:
            return Loader(Reference(model, recipe), info, settings, watchdog).load_to_tune(tuned)

        pipeline = Pipeline(load, settings.hang_timeout)
        try:
            yield pipeline
        finally:
            pipeline.close()

    with loaded({}) as plain:
        results = Results.of(info, plain.runner.precision)
        if results.driver != info.driver:
            results.driver, results.tried = info.driver, {}
        searched = plain.call(lambda: _search(plain.runner, results, seconds, on_progress))
        layers = {signature(plain.runner.graph, node) for node in plain.runner.program.nodes}
        inputs = probe_inputs(model.inputs, recipe)
        # What is in use has won before, so one noisy race must not cost it its place.
        for choices, allowed in ((results.best, 1.0), (results.in_use, _NOISE)):
            found = {layer: choices[layer] for layer in layers & choices.keys()}
            if not found and choices is results.in_use:
                continue
            with loaded(found) as tuned:
                runs = [partial(p.call, partial(p.runner.run, inputs)) for p in (plain, tuned)]
                before, after = race(list(runs), _ROUNDS)
                is_right = tuned.runner.verdict.steps == plain.runner.verdict.steps
            if found and is_right and after < allowed * before:
                kept = tuned.runner
                break
        else:
            found, after, kept = {}, before, plain.runner
    results.in_use = {k: v for k, v in results.in_use.items() if k not in layers} | found
    results.save()
    return Tuned(
        info.backend,
        str(info),
        info.software,
        results.precision,
        default_ms=1000 * before,
        tuned_ms=1000 * after,
        tuned_layers=len(kept.verdict.choices.tuned),
        searched=searched,
        largest_group=max(call.group for call in kept.program.calls) if layers else 1,
        file=str(results.path),
    )


def _search(
    runner: GpuRunner, results: Results, seconds: float, on_progress: Callable[[float], None]
) -> float:
    program, choices = runner.program, runner.verdict.choices
    if choices.usual.simple or not program.launches:  # all that this device can run
        return 1.0
    times = np.median([program.device.profile(program.launches) for _ in range(3)], axis=0)
    weights, nodes = defaultdict[str, float](float), {}
    for node, spent in zip(program.nodes, times / times.sum(), strict=True):
        if node.output not in choices.layers:  # a layer that had to step down stays there
            nodes[layer := signature(runner.graph, node)] = node
            weights[layer] += float(spent)
    started, left = time.monotonic(), sum(weights.values())
    for layer, weight in sorted(weights.items(), key=lambda pair: -pair[1]):
        if not Search(runner, nodes[layer], results).run(started + seconds):
            return max(1 - left, 0.0)
        left -= weight
        on_progress(max(1 - left, (time.monotonic() - started) / seconds))
    return 1.0
