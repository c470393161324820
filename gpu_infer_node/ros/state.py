"""What a node's parts share. Only the node itself changes it."""

from dataclasses import dataclass

from ..settings import Settings
from .models import Models


@dataclass
class State:
    models: Models
    wanted: Settings  # what the parameters say
    settings: Settings  # what is in force, which lags during a reload
