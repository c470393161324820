"""The named models: where they come from, their labels and their preprocessing."""

from .catalogue import MODELS, NamedModel
from .store import find, locate

__all__ = ["MODELS", "NamedModel", "find", "locate"]
