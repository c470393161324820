"""Runs a node's script with rclpy behaving as 3.3.21, 7.1.9 and 9.1.4 do. The wheels are older.

Those resume a coroutine from another task, so the executor never sees it raise after an `await`.
"""

import runpy
import sys

from rclpy.task import Task

_step = Task.__call__


def _step_and_drop_late_exceptions(task):
    is_resumed, task.has_begun = hasattr(task, "has_begun"), True
    _step(task)
    if is_resumed:
        task._exception = None


Task.__call__ = _step_and_drop_late_exceptions
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
