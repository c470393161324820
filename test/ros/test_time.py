from diagnostic_msgs.msg import DiagnosticArray
from rosgraph_msgs.msg import Clock

from support import toys as toy
from support.ros import image_message, values


def test_simulated_time_that_is_absent_paused_or_jumps_back(robot, start_toy):
    start_toy(use_sim_time="true", max_rate=20)
    camera, timings = robot.camera(), robot.listen("timing", DiagnosticArray)
    clock, arrays = robot.camera("/clock", Clock), robot.listen("/diagnostics", DiagnosticArray)
    for seconds in (0, 5000, 20):  # each then stands still
        now = Clock()
        now.clock.sec = seconds

        def is_taken_up(seconds=seconds):
            ours = [a for a in arrays if values(a.status[0])["namespace"] == robot.namespace]
            return ours and ours[-1].header.stamp.sec == seconds

        robot.until(is_taken_up, lambda now=now: now.clock.sec and clock.publish(now))
        for number in range(3):
            message = image_message(toy.scene(("red", 1, 2)))
            message.header.stamp.sec, message.header.stamp.nanosec = seconds, number
            times = values(robot.answer(camera, message, timings).status[0])
            assert all(float(time) >= 0 for time in times.values())
        assert float(values(robot.diagnostic("engine"))["latency_p50_ms"]) > 0
