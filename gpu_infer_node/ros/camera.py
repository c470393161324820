"""The image subscription, whose reliability follows the camera's."""

import logging
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from ..frames import Frame
from ..frames.codecs import decode
from ..frames.frame import refuse_depth
from ..settings import Settings

RAW, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
_TYPES = {RAW: Image, COMPRESSED: CompressedImage}
_POLICIES = {"reliable": ReliabilityPolicy.RELIABLE, "best_effort": ReliabilityPolicy.BEST_EFFORT}
_DEPTH = 5  # the executor empties this at once; frames wait, and are dropped, further on

log = logging.getLogger(__name__)


def frame_source(message: Any, decoding: Executor) -> Callable[[], "Frame | Future[Frame]"]:
    """A raw frame is checked now. A compressed one is decoded only if its turn comes."""
    if isinstance(message, CompressedImage):
        refuse_depth(message.format.partition(";")[0].strip())
        return lambda: decoding.submit(lambda: Frame.of(decode(message.data)))
    m = message
    frame = Frame(m.data, m.width, m.height, m.encoding, m.step, m.is_bigendian)
    return lambda: frame


class Camera:
    """A reliable subscriber hears nothing from a best-effort camera, and a best-effort one loses
    most large frames from a reliable camera."""

    def __init__(self, node: Any, prefix: str, on_image: Callable[[Any], None]) -> None:
        self._node, self._on_image = node, on_image
        raw, name = node.resolve_topic_name(f"{prefix}image_raw"), f"{prefix}image_raw/compressed"
        own = node.resolve_topic_name(name)
        remapped = own != node.resolve_topic_name(name, only_expand=True)
        self.topics = {RAW: raw, COMPRESSED: own if remapped else f"{raw}/compressed"}
        self.kind, self.reliability = RAW, ""
        self._subscription: Any = None

    @property
    def topic(self) -> str:
        return self.topics[self.kind]

    @property
    def is_open(self) -> bool:
        return self._subscription is not None

    def publishers(self) -> list[str]:
        """The reliability of each that has the right type."""
        found = self._node.get_publishers_info_by_topic(self.topic)
        return [
            one.qos_profile.reliability.name.lower() for one in found if one.topic_type == self.kind
        ]

    def follow(self, settings: Settings) -> None:
        """Subscribe as the settings and the publishers now ask."""
        before = self.kind, self.reliability
        self.kind = COMPRESSED if settings.image_transport == "compressed" else RAW
        if settings.image_reliability == "auto":
            offered = self.publishers() or [self.reliability]
            self.reliability = "best_effort" if "best_effort" in offered else "reliable"
        else:
            self.reliability = settings.image_reliability
        if self.is_open and before == (self.kind, self.reliability):
            return
        self.close()
        qos = QoSProfile(depth=_DEPTH, reliability=_POLICIES[self.reliability])
        self._subscription = self._node.create_subscription(
            _TYPES[self.kind], self.topic, self._on_image, qos
        )
        log.info("Subscribed to %s (%s)", self.topic, self.reliability)

    def close(self) -> None:
        subscription, self._subscription = self._subscription, None
        if subscription:
            self._node.destroy_subscription(subscription)
