"""The statuses on /diagnostics: each is a level, one sentence and its figures."""

from typing import TYPE_CHECKING, Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus

from ..engine import Report
from . import messages
from .silence import SilenceLog, explain
from .timers import steady_timer

if TYPE_CHECKING:
    from .stream import Stream
    from .vision_node import VisionNode

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
Status = tuple[bytes, str, dict[str, Any]]


class Diagnostics:
    def __init__(self, node: "VisionNode") -> None:
        self._node = node
        self._logs = {stream: SilenceLog() for stream in node.streams}
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        steady_timer(node, 1.0, self._publish)

    def _publish(self) -> None:
        node, array = self._node, DiagnosticArray()
        parts = {"engine": self._engine()}
        parts |= {f"input {stream.name}".strip(): self._input(stream) for stream in node.streams}
        device = node.models.task.report.device if node.models.task else ""
        array.header.stamp = node.get_clock().now().to_msg()
        for part, (level, text, values) in parts.items():
            values["namespace"] = node.get_namespace()
            name = f"{node.get_name()}: {part}"
            array.status.append(messages.status(name, level, text, device, values))
        self._publisher.publish(array)

    def _engine(self) -> Status:
        models = self._node.models
        if models.task:
            values = self._engine_values(models.task.settings.model, models.task.report)
            return (*self._engine_verdict(models.task.report), values)
        if models.building:
            return WARN, f"Loading {self._node.wanted.model} and compiling its kernels", {}
        if models.error:
            return ERROR, models.error, {}
        return WARN, "The node is not configured", {}

    def _engine_values(self, model: str, report: Report) -> dict[str, Any]:
        counted = [stream.statistics for stream in self._node.streams]
        times = [latency for statistics in counted for latency in statistics.latencies()]
        return {
            "model": model,
            "backend": report.backend,
            "device": report.device,
            "precision": report.precision,
            "gpu_share": report.gpu_share,
            "cpu_ops": ", ".join(report.cpu_ops),
            "fallbacks": len(report.fallbacks),
            **{f"fallback_{place}": fallback for place, fallback in enumerate(report.fallbacks, 1)},
            "failed": sum(statistics.counts["failed"] for statistics in counted),
            **{f"latency_p{p}_ms": float(np.percentile(times, p)) for p in (50, 90, 99) if times},
        }

    def _engine_verdict(self, report: Report) -> tuple[bytes, str]:
        node, running = self._node, f"Running with {report}"
        for stream in node.streams:
            if stream.statistics.recent("failed"):
                return ERROR, stream.statistics.reasons["failed"]
        if node.models.building:
            return OK, f"{running}. Loading {node.wanted.model} and compiling its kernels beside it"
        if node.models.error:
            return WARN, node.models.error
        if report.fallbacks:
            return WARN, str(report.fallbacks[-1])
        if report.backend == "cpu" and node.settings.backend != "cpu":
            return WARN, " ".join(["No GPU was found, so the CPU is used.", *report.passed_over])
        return OK, running

    def _input(self, stream: "Stream") -> Status:
        statistics, camera = stream.statistics, stream.camera
        values: dict[str, Any] = {
            "input_rate": statistics.rate("received"),
            "output_rate": statistics.rate("processed"),
            **{event: count for event, count in statistics.counts.items() if event != "failed"},
            "last_rejection": statistics.reasons.get("rejected", ""),
            "topic": camera.topic,
            "reliability": camera.reliability,
        }
        self._logs[stream].note(silence := explain(self._node, camera, statistics))
        if not silence:
            return OK, "Receiving frames", values
        return OK if silence.cause == "disabled" else WARN, silence.text, values
