"""Where a model runs, and what went wrong on the way there."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Fallback:
    failed: str
    action: str

    def __str__(self) -> str:
        return f"{self.failed.rstrip('.')}. {self.action}"


@dataclass
class Report:
    backend: str
    device: str
    precision: str
    software: bool = False  # a GL or CL driver that runs on the CPU
    gpu_share: float = 0.0
    cpu_ops: list[str] = field(default_factory=list)
    fallbacks: list[Fallback] = field(default_factory=list)
    tuned_layers: int = 0  # that run as `gpu_infer tune` found best
    passed_over: list[str] = field(default_factory=list)  # why `auto` found no GPU on a backend

    def __str__(self) -> str:
        where = f"{self.backend}, {self.precision}, on {self.device}"
        where += f", with {self.tuned_layers} layers tuned" if self.tuned_layers else ""
        if self.backend == "cpu" or not self.cpu_ops:
            return where
        rest = f"{1 - self.gpu_share:.1%} of the multiply-adds"
        return f"{where}; ONNX Runtime runs {', '.join(self.cpu_ops)} ({rest})"
