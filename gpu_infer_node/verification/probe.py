"""A seeded, photo-like input. Noise or zeros would leave most of a trained network idle."""

from collections.abc import Mapping

import cv2
import numpy as np

from ..compiler.graph import Tensors
from ..compiler.source import Input
from ..frames import Frame, Preprocessing, on_cpu


def probe_picture(width: int, height: int) -> np.ndarray:
    """BGR: smooth light, solid shapes with edges, and a little grain."""
    random = np.random.RandomState(0)  # its stream is the same in every NumPy

    def texture(cells: int, strength: float) -> np.ndarray:
        coarse = random.normal(0, strength, (cells, cells, 1)) + random.normal(
            0, strength / 3, (cells, cells, 3)
        )
        return cv2.resize(coarse.astype(np.float32), (width, height), interpolation=cv2.INTER_CUBIC)

    picture = 120 + texture(4, 40)
    for _ in range(24):
        centre = random.randint(width), random.randint(height)
        axes = random.randint(1, width // 5 + 2), random.randint(1, height // 5 + 2)
        colour = (random.uniform(30, 220) + random.normal(0, 25, 3)).tolist()
        cv2.ellipse(picture, centre, axes, random.uniform(0, 180), 0, 360, colour, -1)
    picture += texture(16, 14) + texture(64, 8) + texture(192, 4)
    return np.clip(picture, 0, 255).astype(np.uint8)


def probe_frame(recipe: Preprocessing) -> Frame:
    """Of another size and shape than the input, so that resizing and fitting are checked too."""
    return Frame.of(probe_picture(recipe.width * 3 // 2, recipe.height * 5 // 4))


def probe_inputs(
    declared_inputs: Mapping[str, Input], recipe: Preprocessing | None, white: float = 1
) -> Tensors:
    """Without a recipe, a picture's values run from 0 to `white`."""
    if recipe:
        return dict.fromkeys(declared_inputs, on_cpu.to_tensor(probe_frame(recipe), recipe))
    random, inputs = np.random.RandomState(1), {}
    for name, declared in declared_inputs.items():
        if len(declared.shape) == 4 and declared.shape[1] == 3:
            picture = probe_picture(declared.shape[3], declared.shape[2]).transpose(2, 0, 1)
            values = white * (picture / 255 + random.normal(0, 0.002, declared.shape))
        elif declared.dtype.kind != "f":
            values = np.ones(declared.shape)
        else:
            values = random.normal(0, 1, declared.shape)
        inputs[name] = np.asarray(values, declared.dtype)
    return inputs
