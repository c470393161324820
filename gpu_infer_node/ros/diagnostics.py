"""The two statuses on /diagnostics: each is a level, one sentence and its figures."""

from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus

from ..engine import Report
from ..settings import Settings
from .camera import Camera
from .statistics import Statistics

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
Status = tuple[bytes, str, dict[str, Any]]


def engine_status(report: Report, settings: Settings, statistics: Statistics) -> Status:
    values = {
        "model": settings.model,
        "backend": report.backend,
        "device": report.device,
        "precision": report.precision,
        "gpu_share": report.gpu_share,
        "cpu_ops": ", ".join(report.cpu_ops),
        "fallbacks": len(report.fallbacks),
        **{f"fallback_{place}": fallback for place, fallback in enumerate(report.fallbacks, 1)},
        "failed": statistics.counts["failed"],
        **statistics.latencies(),
    }
    if statistics.recent("failed"):
        return ERROR, statistics.reasons["failed"], values
    if report.fallbacks:
        return WARN, str(report.fallbacks[-1]), values
    if report.backend == "cpu" and settings.backend != "cpu":
        return (
            WARN,
            " ".join(["No GPU was found, so the CPU is used.", *report.passed_over]),
            values,
        )
    return OK, f"Running with {report}", values


def input_status(camera: Camera | None, settings: Settings, statistics: Statistics) -> Status:
    values: dict[str, Any] = {
        "input_rate": statistics.rate("received"),
        "output_rate": statistics.rate("processed"),
        **{event: count for event, count in statistics.counts.items() if event != "failed"},
        "last_rejection": statistics.reasons.get("rejected", ""),
    }
    if not camera:
        return WARN, "The node is not active", values
    values |= {"topic": camera.topic, "reliability": camera.reliability}
    return (*_input_verdict(camera, settings, statistics), values)


def _input_verdict(camera: Camera, settings: Settings, statistics: Statistics) -> tuple[bytes, str]:
    if not settings.enable:
        return OK, "Processing is disabled: enable is false"
    if statistics.recent("rejected"):
        return WARN, f"Frames are being rejected: {statistics.reasons['rejected']}"
    if statistics.recent("received"):
        return OK, "Receiving frames"
    offered = camera.publishers()
    if not offered:
        return WARN, f"There is no publisher on {camera.topic}"
    if camera.reliability == "reliable" and "reliable" not in offered:
        return WARN, f"QoS mismatch: {camera.topic} is best effort. Set image_reliability to auto"
    return WARN, f"{camera.topic} has a publisher, but no frames arrive"
