"""Runs a model on the best device that gives right answers."""

from .engine import Engine
from .report import Fallback, Report
from .runner import Inference
from .selection import configure

__all__ = ["Engine", "Fallback", "Inference", "Report", "configure"]
