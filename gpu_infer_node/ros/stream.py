"""A frame's way through the node, from the subscription to the published result."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image

from ..engine import Inference
from ..errors import FrameError, GpuInferError, StoppedError
from ..vision import Task
from ..vision.drawing import draw
from . import messages
from .camera import frame_source
from .diagnostics import OK
from .statistics import Statistics

if TYPE_CHECKING:
    from .vision_node import VisionNode

_TIMES = ("queue_ms", "upload_ms", "inference_ms", "download_ms", "decode_ms", "total_ms")

log = logging.getLogger(__name__)


class Stream:
    """Three threads hand a frame on: the executor, the device's, and one that publishes.

    At each hand-over a newer frame replaces one that still waits, so nothing queues up.
    """

    def __init__(self, node: "VisionNode") -> None:
        self._node = node
        self.statistics = Statistics()
        self.triggered = False
        self._results = node.create_publisher(node.result_type, node.result_topic, 10)
        self._timing = node.create_publisher(DiagnosticArray, "timing", 10)
        self._pictures = node.create_publisher(Image, "debug_image", 2)
        self._publishing = ThreadPoolExecutor(1, "gpu_infer publisher")
        self._waiting: dict[str, Future[Any]] = {}
        self._last_turn = -float("inf")

    def on_image(self, message: Any) -> None:
        received, task = time.perf_counter(), self._node.task
        assert task
        self.statistics.count("received")
        if not (self.triggered or self._is_due(received)):
            self.statistics.count("skipped")
            return
        try:
            source = frame_source(message)
        except FrameError as error:
            self.statistics.count("rejected", str(error))
            return
        self.triggered, header = False, message.header

        def computed(future: "Future[Inference]") -> None:
            if not future.cancelled():
                self._drop_waiting("publisher")
                job = self._publishing.submit(self._finish, task, future, header, received)
                self._waiting["publisher"] = job

        self._drop_waiting("device")
        self._waiting["device"] = task.engine.submit(source)
        self._waiting["device"].add_done_callback(computed)

    def _is_due(self, now: float) -> bool:
        settings = self._node.settings
        period = 1 / settings.max_rate if settings.max_rate else 0
        if not settings.enable or now < self._last_turn + period:
            return False
        # Turns keep their own rhythm, so that a camera's jitter does not lower the rate.
        self._last_turn = max(self._last_turn + period, now - period / 2)
        return True

    def _drop_waiting(self, stage: str) -> None:
        waiting = self._waiting.pop(stage, None)
        if waiting and waiting.cancel():
            self.statistics.count("dropped")

    def _finish(
        self, task: Task[Any], future: "Future[Inference]", header: Any, received: float
    ) -> None:
        try:
            if self._node.camera:  # not deactivated meanwhile
                self._publish(task, future.result(), header, received)
        except FrameError as error:
            self.statistics.count("rejected", str(error))
        except StoppedError as error:
            self._node.stop(error)
        except GpuInferError as error:
            self.statistics.count("failed", str(error))
        except Exception as error:
            log.exception("A frame met a fault in gpu_infer itself")
            self.statistics.count("failed", repr(error))

    def _publish(self, task: Task[Any], inference: Inference, header: Any, received: float) -> None:
        node, started = self._node, time.perf_counter()
        settings = node.settings
        results = task.decode(inference, settings)
        self._results.publish(node.to_message(header, results, settings.class_id_format))
        now = time.perf_counter()
        times = inference.timing | {
            "decode_ms": 1000 * (now - started),
            "total_ms": 1000 * (now - received),
        }
        self.statistics.processed(times["total_ms"])
        ordered = {name: times[name] for name in _TIMES}
        status = messages.status(f"{node.get_name()}: timing", OK, "", task.report.device, ordered)
        self._timing.publish(DiagnosticArray(header=header, status=[status]))
        if self._pictures.get_subscription_count():
            picture = draw(inference.frame, results, settings.yuv_range)
            self._pictures.publish(messages.image(header, picture))

    def close(self) -> None:
        self._publishing.shutdown(cancel_futures=True)
