"""One camera's frames on their way through the node, from subscription to published result."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image
from vision_msgs.msg import LabelInfo, VisionInfo

from ..engine import Inference
from ..errors import FrameError, GpuInferError, StoppedError
from ..frames import Frame
from ..vision import Task
from ..vision.drawing import draw
from . import messages
from .camera import Camera, frame_source
from .statistics import Statistics

if TYPE_CHECKING:
    from .vision_node import VisionNode

_TIMES = ("queue_ms", "upload_ms", "inference_ms", "download_ms", "decode_ms", "total_ms")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Arrival:
    frame: Callable[[], Frame]
    header: Any
    received: float
    triggered: bool


class Stream:
    """Three threads hand a frame on: the executor, the device's, and the one that publishes.

    At each hand-over a newer frame replaces one that still waits, so nothing queues up. It takes
    over that one's turn on the device, so cameras share the device evenly whatever their rates.
    """

    def __init__(self, node: "VisionNode", name: str) -> None:
        self._node, self.name, prefix = node, name, f"{name}/" if name else ""
        self.camera = Camera(node, prefix, self._on_image)
        self.statistics = Statistics()
        self.triggered = False
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._results = node.create_publisher(node.result_type, prefix + node.result_topic, 10)
        self._timing = node.create_publisher(DiagnosticArray, f"{prefix}timing", 10)
        self._pictures = node.create_publisher(Image, f"{prefix}debug_image", 2)
        self._label_info = node.create_publisher(LabelInfo, f"{prefix}label_info", latched)
        self._vision_info = node.create_publisher(VisionInfo, f"{prefix}vision_info", latched)
        self._lock = threading.Lock()
        self._waiting: _Arrival | None = None  # for the device
        self._unpublished: Future[None] | None = None
        self._last_turn = -float("inf")

    def publish_info(self, task: Task[Any], threshold: float) -> None:
        stamp, labels_topic = self._node.get_clock().now().to_msg(), self._label_info.topic_name
        self._label_info.publish(messages.label_info(stamp, task.labels, threshold))
        self._vision_info.publish(messages.vision_info(stamp, task.settings.model, labels_topic))

    def _on_image(self, message: Any) -> None:
        received, task = time.perf_counter(), self._node.models.task
        self.statistics.count("received")
        if not task or not (self.triggered or self._is_due(received)):
            self.statistics.count("skipped")
            return
        try:
            arrival = _Arrival(frame_source(message), message.header, received, self.triggered)
        except FrameError as error:
            self.statistics.count("rejected", str(error))
            return
        self.triggered = False
        with self._lock:
            replaced, self._waiting = self._waiting, arrival
        if replaced:
            self.statistics.count("dropped")
        else:
            self._ask_for_turn(task)

    def _is_due(self, now: float) -> bool:
        settings = self._node.settings
        period = 1 / settings.max_rate if settings.max_rate else 0
        if not settings.enable or now < self._last_turn + period:
            return False
        # Turns keep their own rhythm, so that a camera's jitter does not lower the rate.
        self._last_turn = max(self._last_turn + period, now - period / 2)
        return True

    def _ask_for_turn(self, task: Task[Any]) -> None:
        arrival: _Arrival | None = None

        def take() -> Frame:
            nonlocal arrival
            with self._lock:
                arrival, self._waiting = self._waiting, None
            assert arrival
            return arrival.frame()

        def computed(future: "Future[Inference]") -> None:
            if isinstance(error := future.exception(), StoppedError):
                self._node.stop(error)
            elif arrival and error:
                self._fail(arrival, error)
            elif arrival:
                if self._unpublished and self._unpublished.cancel():
                    self.statistics.count("dropped")
                job = self._finish, task, future.result(), arrival
                self._unpublished = self._node.publishing.submit(*job)

        task.engine.submit(take).add_done_callback(computed)

    def _finish(self, task: Task[Any], inference: Inference, arrival: _Arrival) -> None:
        if task is not self._node.models.task or not self.camera.is_open:
            self.statistics.count("dropped")  # it would not go with the labels now published
            self.triggered |= arrival.triggered and self.camera.is_open
            return
        try:
            self._publish(task, inference, arrival)
        except Exception as error:
            self._fail(arrival, error)

    def _fail(self, arrival: _Arrival, error: BaseException) -> None:
        self.triggered |= arrival.triggered
        if not isinstance(error, GpuInferError):
            log.error("A frame met a fault in gpu_infer itself", exc_info=error)
        event = "rejected" if isinstance(error, FrameError) else "failed"
        self.statistics.count(event, str(error) or repr(error))

    def _publish(self, task: Task[Any], inference: Inference, arrival: _Arrival) -> None:
        node, header, started = self._node, arrival.header, time.perf_counter()
        settings = node.settings
        results = task.decode(inference, settings)
        self._results.publish(node.to_message(header, results, settings.class_id_format))
        now = time.perf_counter()
        times = inference.timing | {
            "queue_ms": 1000 * max(inference.launched - arrival.received, 0.0),
            "decode_ms": 1000 * (now - started),
            "total_ms": 1000 * (now - arrival.received),
        }
        self.statistics.processed(times["total_ms"])
        name, ordered = f"{node.get_name()}: timing", {name: times[name] for name in _TIMES}
        status = messages.status(name, DiagnosticStatus.OK, "", task.report.device, ordered)
        self._timing.publish(DiagnosticArray(header=header, status=[status]))
        if self._pictures.get_subscription_count():
            picture = draw(inference.frame, results, settings.yuv_range)
            self._pictures.publish(messages.image(header, picture))
