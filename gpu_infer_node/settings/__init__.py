"""Every setting, declared once, and the board files that preset them."""

from .boards import resolve
from .table import TABLE, Setting, Settings, User, settings_for

__all__ = ["TABLE", "Setting", "Settings", "User", "resolve", "settings_for"]
