"""The settings table as a node's ROS parameters."""

from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.exceptions import ParameterException

from ..errors import GpuInferError
from ..settings import TABLE, Setting, Settings, User, settings_for
from ..settings.kinds import Number


def declare(node: Any, task: Any) -> Settings:
    """The board file gives the defaults, so that whatever ROS was given lies on top of it."""
    board = _declare(node, TABLE["board"], TABLE["board"].default)
    # `board: auto` looks at the GPU that these choose, so they are read ahead of their turn.
    ahead = {name: _declare(node, TABLE[name], "") or None for name in ("backend", "device")}
    for name in ahead:
        node.undeclare_parameter(name)
    preset: Settings = task.configure({"board": board, **ahead})
    values = {
        setting.name: _declare(node, setting, getattr(preset, setting.name))
        for setting in settings_for(User.ENGINE | User.INPUT | User.NODE | task.user)
        if setting.name != "board"
    }
    return preset.changed(values)


def _declare(node: Any, setting: Setting, default: Any) -> Any:
    if isinstance(default, tuple):
        default = list(default) or ""  # ROS has no empty list that survives a dump and a load
    try:
        return node.declare_parameter(setting.name, default, _describe(setting)).value
    except ParameterException as error:
        raise GpuInferError(f"{setting.name} must be {setting.kind}.") from error


def _describe(setting: Setting) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        description=setting.meaning,
        additional_constraints=str(setting.kind),
        read_only=setting.name == "board",
        dynamic_typing=True,  # so that 1 does for 1.0, and one label for a list
    )
    kind = setting.kind
    if isinstance(kind, Number) and kind.whole:
        descriptor.integer_range = [IntegerRange(from_value=int(kind.low), to_value=int(kind.high))]
    elif isinstance(kind, Number):
        ends = dict(from_value=float(kind.low), to_value=float(kind.high))
        descriptor.floating_point_range = [FloatingPointRange(**ends)]
    return descriptor


def validate(parameters: list[Any], settings: Settings, loaded: bool) -> Settings:
    """The settings as these parameters would leave them. Raises GpuInferError with the reason."""
    values = {
        parameter.name: TABLE[parameter.name].parse(parameter.value)
        for parameter in parameters
        if parameter.name in TABLE
    }
    for name, value in values.items():
        if loaded and not TABLE[name].live and value != getattr(settings, name):
            raise GpuInferError(
                f"{name} cannot change while a model is loaded. "
                "Deactivate the node and clean it up first, or restart it."
            )
    return settings.changed(values)
