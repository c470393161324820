"""Runs a model on the best device that gives right answers."""

from ..runtime.runner import Inference
from .engine import Engine
from .report import Fallback, Report
from .selection import configure

__all__ = ["Engine", "Fallback", "Inference", "Report", "configure"]
