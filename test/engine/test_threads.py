"""Callbacks, interrupts, and the threads that frames need."""

import signal
import threading
from queue import SimpleQueue

import pytest

from gpu_infer_node import Detector, Frame
from support import toys as toy

RED = Frame.of(toy.scene(("red", 1, 1)))


@pytest.fixture(params=["opencl", "cpu"])
def detector(toys, request):
    with Detector(toys["detector"], backend=request.param, audit_period=0) as it:
        yield it


def test_a_callback_may_call_its_own_detector_and_close_it(detector):
    added, answers = threading.Event(), SimpleQueue()

    def callback(_):
        answers.put(len(detector(RED)))
        answers.put(detector.engine.submit(lambda: RED).result().frame)
        answers.put(detector.close())

    detector.engine.submit(lambda: added.wait() and RED).add_done_callback(callback)
    added.set()
    assert [answers.get(timeout=60) for _ in range(3)] == [1, RED, None]


def test_an_interrupt_at_any_point_of_a_call_leaves_the_detector_working(detector):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGALRM, interrupt)
    try:
        for microseconds in range(10, 1500, 7):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, microseconds / 1e6)
                while True:
                    detector(RED)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert len(detector(RED)) == 1


def test_no_thread_is_started_for_a_frame(detector, monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", None)
    assert all(len(detector(RED)) == 1 for _ in range(5))
    assert detector.engine.submit(lambda: RED).result().frame is RED
