"""A compiled model on a GL or CL device, with ONNX Runtime's stages between and after."""

import time
from collections.abc import Callable
from typing import Any

from ..backends import Arena, Device, Storage
from ..backends.cpu import Session
from ..compiler.compiled import CompiledModel
from ..compiler.graph import Tensors
from ..frames import Frame, FrameFormat, Preprocessing, on_cpu
from .preprocessor import Preprocessor
from .program import Program
from .runner import Inference, Runner

Submit = Callable[[list[Any]], None]
SAMPLES = "gpu_infer/samples"  # in `Inference.stored`, beside the network's outputs


class GpuRunner(Runner):
    """It keeps no weights on the host. Closing it leaves the device open."""

    def __init__(
        self, device: Device, compiled: CompiledModel, recipe: Preprocessing | None = None
    ) -> None:
        self.device, self.head, self._recipe = device, compiled.head, recipe
        self._outputs, self._constants = compiled.outputs, compiled.constant_outputs
        # A frame whose format is not here is converted on the CPU.
        self.preprocessors: dict[FrameFormat, Preprocessor] = {}
        self._arena = Arena(device)
        try:
            device.load_binaries(compiled.binaries)
            self.program = Program(self._arena, compiled.plan, compiled.choices.readback.group)
            # Threads are only worth having where the host does real work.
            self._host_stages = [
                (
                    stage.inputs,
                    Session(stage.onnx, compiled.name, optimise=compiled.gpu_share < 0.5),
                )
                for stage in compiled.host_stages
            ]
        except BaseException:
            self.close()
            raise
        self.has_host_stages = bool(self._host_stages)
        self._last_stage = max(self.program.stages, default=0)
        self._read_for_arrays = list(self.program.outputs)
        self.read_for_frames = list(self.program.outputs)
        if self.head:
            self._read_for_arrays.remove(self.head.reduced)
            if not any(self.head.output in inputs for inputs, _ in self._host_stages):
                self.read_for_frames.remove(self.head.output)

    def upload(self, inference: Inference) -> None:
        if isinstance(frame := inference.given, Frame) and frame.format in self.preprocessors:
            inference.upload = inference.upload or self.preprocessors[frame.format].upload(frame)

    def start(
        self, inference: Inference, names: list[str] | None = None, submit: Submit | None = None
    ) -> None:
        """`names` are the outputs to read back, and `submit` runs commands, if not as usual."""
        submit = submit or self.device.submit
        self.upload(inference)
        program, given, started = self.program, inference.given, time.perf_counter()
        if upload := inference.upload:
            seconds, commands = upload.wait(), upload.commands
        else:
            inference.fed = self.inputs_for(given)
            program.write(inference.fed)
            seconds, commands = time.perf_counter() - started, []
        inference.timing["upload_ms"], inference.dispatched = 1000 * seconds, time.perf_counter()
        submit(commands + program.stages[0])
        if upload:
            inference.reads[SAMPLES] = upload.preprocessor.program.queue_read("samples")
        if self._last_stage:
            self._run_middle_stages(inference, submit)
        if names is None:
            names = self.read_for_frames if isinstance(given, Frame) else self._read_for_arrays
        inference.reads |= {name: program.queue_read(name) for name in names}
        inference.read_status = self.device.queue_status()

    def inputs_for(self, given: Frame | Tensors) -> Tensors:
        if not isinstance(given, Frame):
            return dict(given)
        assert self._recipe
        return {self.image_name: on_cpu.to_tensor(given, self._recipe)}

    @property
    def image_name(self) -> str:
        """A model that takes frames has one input of its own, which the plan lists first."""
        return next(iter(self.program.inputs))

    @property
    def image(self) -> Storage:
        return self.program.view(self.image_name).storage

    def _run_middle_stages(self, inference: Inference, submit: Submit) -> None:
        """Those of the host whose results go back to the device."""
        for number, (names, session) in enumerate(self._host_stages[: self._last_stage], 1):
            known = self._constants | inference.fed
            feed = {n: known[n] if n in known else self.program.read(n) for n in names}
            made = session.run(feed)
            inference.fed |= made
            self.program.write(made)
            submit(self.program.stages[number])

    def finish(self, inference: Inference) -> None:
        self.device.wait()
        computed = time.perf_counter()
        inference.stored = {name: read() for name, read in inference.reads.items()}
        if inference.upload and any(self.image_name in names for names, _ in self._host_stages):
            inference.fed[self.image_name] = self.program.read(self.image_name)
        inference.status, inference.reads = inference.read_status(), {}
        inference.timing["inference_ms"] = 1000 * (computed - inference.dispatched)
        inference.timing["download_ms"] = 1000 * (time.perf_counter() - computed)

    def complete(self, inference: Inference) -> None:
        started = time.perf_counter()
        tensors = self._constants | inference.fed | self.produced(inference)
        unpacked = time.perf_counter()
        for _, session in self._host_stages[self._last_stage :]:
            tensors |= session.run(tensors)
        wanted = [*self._outputs, *([self.head.reduced] if self.head else [])]
        inference.outputs = {name: tensors[name] for name in wanted if name in tensors}
        inference.timing["download_ms"] += 1000 * (unpacked - started)
        inference.timing["inference_ms"] += 1000 * (time.perf_counter() - unpacked)

    def produced(self, inference: Inference) -> Tensors:
        """The outputs that were read from the device."""
        stored = inference.stored.items()
        return {name: self.program.unpack(name, each) for name, each in stored if name != SAMPLES}

    def trial(self, inputs: Tensors, stepwise: bool) -> Inference:
        """Runs into poisoned memory, and reads all the device's outputs."""
        self.program.poison()
        submit = self.program.step_through if stepwise else None
        return self._run_arrays(inputs, list(self.program.outputs), submit)

    def replay(self, inputs: Tensors) -> Inference:
        """Runs arrays, and reads back only what a frame would."""
        return self._run_arrays(inputs, self.read_for_frames, None)

    def _run_arrays(self, inputs: Tensors, names: list[str], submit: Submit | None) -> Inference:
        inference = Inference(inputs, runner=self)
        self.start(inference, names, submit)
        self.finish(inference)
        assert inference.status
        inference.status.check()
        return inference

    def close(self) -> None:
        while self.preprocessors:
            self.preprocessors.popitem()[1].close()
        self._arena.release()
