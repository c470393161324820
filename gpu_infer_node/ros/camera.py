"""The image subscription, whose reliability follows the camera's."""

import logging
from collections.abc import Callable
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from ..frames import Frame
from ..frames.codecs import decode
from ..settings import Settings

_POLICIES = {"reliable": ReliabilityPolicy.RELIABLE, "best_effort": ReliabilityPolicy.BEST_EFFORT}
_FOLLOW_SECONDS = 0.2
_DEPTH = 5  # the executor empties this at once; frames wait, and are dropped, further on

log = logging.getLogger(__name__)


def steady_timer(node: Any, seconds: float, callback: Callable[[], Any]) -> Any:
    """Ticks whatever simulated time does."""
    return node.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def frame_source(message: Any) -> Callable[[], Frame]:
    """A raw frame is checked now. A compressed one is decoded only if its turn comes."""
    if isinstance(message, CompressedImage):
        return lambda: Frame.of(decode(message.data))
    m = message
    frame = Frame(m.data, m.width, m.height, m.encoding, m.step, m.is_bigendian)
    return lambda: frame


class Camera:
    """A reliable subscriber hears nothing from a best-effort camera, and a best-effort one loses
    most large frames from a reliable camera."""

    def __init__(self, node: Any, settings: Settings, on_image: Callable[[Any], None]) -> None:
        self._node, self._on_image, self._wish = node, on_image, settings.image_reliability
        self._type, self.topic = Image, node.resolve_topic_name("image_raw")
        if settings.image_transport == "compressed":
            own = node.resolve_topic_name("image_raw/compressed")
            remapped = own != node.resolve_topic_name("image_raw/compressed", only_expand=True)
            self._type, self.topic = (
                CompressedImage,
                own if remapped else f"{self.topic}/compressed",
            )
        self.reliability = ""
        self._subscription: Any = None
        self._follow()
        self._timer = steady_timer(node, _FOLLOW_SECONDS, self._follow)

    def publishers(self) -> list[str]:
        """The reliability of each."""
        found = self._node.get_publishers_info_by_topic(self.topic)
        return [publisher.qos_profile.reliability.name.lower() for publisher in found]

    def _follow(self) -> None:
        wanted = self._wish
        if wanted == "auto":
            offered = self.publishers() or [self.reliability]
            wanted = "best_effort" if "best_effort" in offered else "reliable"
        if wanted == self.reliability:
            return
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        qos = QoSProfile(depth=_DEPTH, reliability=_POLICIES[wanted])
        self._subscription = self._node.create_subscription(
            self._type, self.topic, self._on_image, qos
        )
        self.reliability = wanted
        log.info("Subscribed to %s (%s)", self.topic, wanted)

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        self._node.destroy_subscription(self._subscription)
