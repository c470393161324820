"""Every setting, declared once, and the board files that preset them."""

from .boards import resolve
from .table import TABLE, Change, Setting, Settings, User, settings_for

__all__ = ["TABLE", "Change", "Setting", "Settings", "User", "resolve", "settings_for"]
