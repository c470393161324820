"""The GPU does not wait for Python, and a result does not wait for the next frame."""

from itertools import groupby


def test_the_gpu_computes_the_next_frame_while_the_host_is_busy_with_this_one(bad):
    """The host takes 100 ms over each result, and the GPU 50 ms over a frame."""
    environment = bad.environment("sluggish", "depthwise")
    bad.play("stream_for_the_log", environment, backend="opencl", audit_period=0)
    calls = bad.order_of("computed", "delivered", "host_free")
    busy = " ".join(calls).count("delivered computed host_free")
    assert calls.count("computed") == 8 and busy >= 6


def test_where_a_dispatch_blocks_a_result_is_delivered_before_the_next_frame_starts(bad):
    environment = bad.environment("sluggish", "depthwise")
    bad.play("stream_for_the_log", environment, backend="gles", audit_period=0)
    runs = [(name, len(list(run))) for name, run in groupby(bad.order_of("dispatch", "delivered"))]
    assert runs == [runs[0], ("delivered", 1)] * 8
