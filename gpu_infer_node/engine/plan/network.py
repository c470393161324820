"""A whole model: the program's stages on the device, with ONNX Runtime's between and after."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...graph.partition import Partition
from ...graph.runtime import Session
from ..runner import Tensors
from .program import Program


@dataclass(frozen=True)
class Trace:
    fed: Tensors  # to the device, by the host
    produced: Tensors  # by the device
    outputs: Tensors
    later_seconds: float  # computing after the first stage, on either side


class Network:
    def __init__(self, partition: Partition, outputs: list[str]) -> None:
        self._outputs, self._constants = outputs, partition.constant_outputs
        # Threads are only worth having where the host does real work.
        heavy = partition.gpu_share < 0.5
        self._host_stages = [
            (list(stage.inputs), Session(stage.proto, stage.name, optimise=heavy))
            for stage in partition.host_stages
        ]

    def run(self, program: Program, inputs: Mapping[str, np.ndarray], trial: bool = False) -> Trace:
        launch = program.step_through if trial else program.device.launch
        if trial:
            program.poison()
        program.write(inputs)
        launch(program.stage(0))
        return self.finish(program, inputs, launch)

    def finish(
        self,
        program: Program,
        inputs: Mapping[str, np.ndarray],
        launch: Callable[[list[Any]], None],
    ) -> Trace:
        """From the launch of the first stage on. `inputs` may omit those made on the device."""
        tensors, fed, seconds = {**self._constants, **inputs}, dict(inputs), 0.0

        def fetch(names: list[str]) -> Tensors:
            tensors.update({name: program.read(name) for name in names if name not in tensors})
            return {name: tensors[name] for name in names}

        for number, (names, session) in enumerate(self._host_stages, 1):
            feed, started = fetch(names), time.perf_counter()
            made = session.run(feed)
            tensors |= made
            fed |= {name: made[name] for name in made.keys() & program.inputs}
            program.write(made)
            if launches := program.stage(number):
                launch(launches)
                program.device.wait()
            seconds += time.perf_counter() - started
        return Trace(fed, fetch(program.outputs), fetch(self._outputs), seconds)
