"""Activations and arithmetic. Their formulas are in shaders/epilogue.kernel."""

from functools import reduce
from typing import Any

import numpy as np

from .builder import Builder

# Each with its attributes and their defaults, in the order that the formula takes them.
FUNCTIONS: dict[str, dict[str, float]] = {
    "Abs": {},
    "Ceil": {},
    "Celu": {"alpha": 1.0},
    "Elu": {"alpha": 1.0},
    "Erf": {},
    "Exp": {},
    "Floor": {},
    "HardSigmoid": {"alpha": 0.2, "beta": 0.5},
    "HardSwish": {},
    "LeakyRelu": {"alpha": 0.01},
    "Log": {},
    "Mish": {},
    "Neg": {},
    "Reciprocal": {},
    "Relu": {},
    "Selu": {"alpha": 1.67326319217681884765625, "gamma": 1.05070102214813232421875},
    "Sigmoid": {},
    "Softplus": {},
    "Softsign": {},
    "Sqrt": {},
    "Swish": {"alpha": 1.0},
    "Tanh": {},
    "ThresholdedRelu": {"alpha": 1.0},
}


def function(b: Builder, x: str, **attributes: float) -> str:
    defaults = FUNCTIONS[b.node.op]
    b.require(attributes.keys() <= defaults.keys(), "with these attributes")
    return b.apply(b.node.op, x, *(defaults | attributes).values())


def clip(b: Builder, x: str, min: Any = "", max: Any = "") -> str:
    """The bounds may be attributes, constants or computed."""
    for op, bound in (("Max", min), ("Min", max)):
        if bound != "":
            x = b.combine(op, x, bound) if isinstance(bound, str) else b.apply(op, x, bound)
    return x


def gelu(b: Builder, x: str, *, approximate: str = "none") -> str:
    return b.apply("GeluTanh" if approximate == "tanh" else "Gelu", x)


def power(b: Builder, x: str, exponent: str) -> str:
    exponents = np.unique(b.value(exponent))
    b.require(exponents.size == 1, "with several exponents")
    return b.expand(b.apply("Pow", x, exponents[0]), b.out_shape)


def arithmetic(b: Builder, *inputs: str) -> str:
    op = "Add" if b.node.op in ("Sum", "Mean") else b.node.op
    return reduce(lambda left, right: b.combine(op, left, right), inputs)


def mean(b: Builder, *inputs: str) -> str:
    return b.apply("Div", arithmetic(b, *inputs), len(inputs))
