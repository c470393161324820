"""How each ROS image encoding lays out its bytes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Encoding:
    family: str
    pixel_bytes: int
    # Byte offsets of R, G, B or of Y, U, V. For Bayer, the column and row of the red cell.
    order: tuple[int, ...] = ()
    # Pixels that share one chroma sample, across and down.
    subsampling: tuple[int, int] = (1, 1)


_UYVY = Encoding("yuv_packed", 2, (1, 0, 2), (2, 1))
_YUYV = Encoding("yuv_packed", 2, (0, 1, 3), (2, 1))

ENCODINGS = {
    "rgb8": Encoding("colour", 3, (0, 1, 2)),
    "bgr8": Encoding("colour", 3, (2, 1, 0)),
    "rgba8": Encoding("colour", 4, (0, 1, 2)),
    "bgra8": Encoding("colour", 4, (2, 1, 0)),
    "mono8": Encoding("colour", 1, (0, 0, 0)),
    "mono16": Encoding("mono16", 2),
    "yuv422": _UYVY,
    "uyvy": _UYVY,
    "yuv422_yuy2": _YUYV,
    "yuyv": _YUYV,
    "nv12": Encoding("yuv_planar", 1, (0, 0, 1), (2, 2)),
    "nv21": Encoding("yuv_planar", 1, (0, 1, 0), (2, 2)),
    "nv24": Encoding("yuv_planar", 1, (0, 0, 1), (1, 1)),
    "bayer_rggb8": Encoding("bayer", 1, (0, 0)),
    "bayer_grbg8": Encoding("bayer", 1, (1, 0)),
    "bayer_gbrg8": Encoding("bayer", 1, (0, 1)),
    "bayer_bggr8": Encoding("bayer", 1, (1, 1)),
}


@dataclass(frozen=True)
class YuvRange:
    """BT.601 as R = y * (Y - black) + v_red * V, and so on, with U and V centred on 0."""

    black: int
    y: float
    v_red: float
    u_green: float
    v_green: float
    u_blue: float


YUV_RANGES = {
    "limited": YuvRange(16, 1.164, 1.596, -0.391, -0.813, 2.018),
    "full": YuvRange(0, 1.0, 1.402, -0.344136, -0.714136, 1.772),
}
