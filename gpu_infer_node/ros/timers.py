"""Waiting without holding the executor, whatever simulated time does."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import rclpy.task
from rclpy.clock import Clock, ClockType


def steady_timer(node: Any, seconds: float, callback: Callable[[], Any]) -> Any:
    return node.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


async def finished(node: Any, work: "Future[Any]") -> None:
    """Awaits another thread's work while the node's other callbacks run."""
    done = rclpy.task.Future(executor=node.executor)

    def wake(_: object) -> None:
        done.set_result(None)
        node.executor.wake()

    work.add_done_callback(wake)
    await done
