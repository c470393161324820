"""Seeded, malformed messages. Each is rejected, and a good one still works afterwards."""

import struct
import time
import zlib

import cv2
import numpy as np
from sensor_msgs.msg import CompressedImage
from vision_msgs.msg import Detection2DArray

from support import toys as toy
from support.cameras import ENCODINGS, shoot
from support.ros import classes_in, image_message, jpeg_message, values

RED = toy.scene(("red", 1, 2))
HUGE = [16385, 65536, 2**31 - 1, 2**31, 2**32 - 1]


def broken_image(random):
    message = image_message(shoot(RED, list(ENCODINGS)[random.integers(len(ENCODINGS))]))
    field = str(random.choice(["width", "height", "step"]))
    way = random.integers(6)
    if way == 0:
        message.data = message.data[: random.integers(len(message.data))]
    elif way == 1:
        setattr(message, field, int(random.choice([0, *HUGE])))
    elif way == 2:
        setattr(message, field, getattr(message, field) + int(random.integers(2, 9000)))
    elif way == 3:
        message.step = int(random.integers(message.step))
    elif way == 4:  # sizes whose product wraps around to the data's own
        message.width, message.height, message.step = 16384, 16384, 2**18 + 3
    else:
        message.encoding = str(random.choice(["", "8UC3", "RGB8 ", "rgb8\n", "色", "x" * 9000]))
    return message


def broken_compressed(random):
    suffix = str(random.choice([".jpg", ".png"]))
    data, way = bytearray(cv2.imencode(suffix, RED)[1]), random.integers(4)
    side = int(random.choice([0, 16385, 30000, 65535]))
    if way == 0:
        data = data[: random.integers(len(data) - 20)]
    elif way == 1:
        data = data[: random.integers(12)] + random.bytes(int(random.integers(2000)))
    elif suffix == ".jpg":
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    else:
        struct.pack_into(">II", data, 16, side << 15 * (way == 3), side)
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    return CompressedImage(header=image_message(RED).header, format="jpeg", data=bytes(data))


def throw(robot, camera, good, broken, count):
    results, random = robot.listen("detections", Detection2DArray), np.random.default_rng(0)
    robot.answer(camera, good(RED), results)
    headers = []
    for _ in range(count):
        headers.append((message := broken(random)).header)
        camera.publish(message)
        time.sleep(0.01)  # or the good frame would often replace it unseen
        assert classes_in(robot.answer(camera, good(RED), results)) == ["red"]
    counts = values(robot.diagnostic("input"))
    assert not any(result.header in headers for result in results)
    assert int(counts["rejected"]) + int(counts["dropped"]) >= count
    assert int(counts["rejected"]) > count // 2 and len(counts["last_rejection"]) < 400
    assert values(robot.diagnostic("engine"))["failed"] == "0"


def test_raw_images(robot, start_toy, backend):
    start_toy(backend=backend)
    throw(robot, robot.camera(), image_message, broken_image, 120)


def test_compressed_images(robot, start_toy):
    start_toy(image_transport="compressed")
    camera = robot.camera("image_raw/compressed", CompressedImage)
    throw(robot, camera, jpeg_message, broken_compressed, 120)
