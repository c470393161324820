"""The named models: where they come from, their labels and their preprocessing."""

from .catalogue import MODELS, NamedModel
from .store import check_name, find, locate

__all__ = ["MODELS", "NamedModel", "check_name", "find", "locate"]
