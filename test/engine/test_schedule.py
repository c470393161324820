import os
import time

import pytest

from gpu_infer_node.engine.schedule import AuditSchedule, BackOff, ProbeSchedule


@pytest.fixture
def now(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    return clock


@pytest.mark.parametrize(
    ("frames", "cost", "seconds"), [(30, 0.01, 2), (29, 0.01, 10), (0, 0.9, 10), (5, 3, 30)]
)
def test_when_the_probe_is_due(now, frames, cost, seconds):
    schedule = ProbeSchedule(audit_period=600)
    schedule.restart(cost)
    schedule.frames = frames
    assert schedule.seconds_left() == seconds


def test_an_audit_period_of_zero_stops_both_checks(now):
    probes, audits = ProbeSchedule(0), AuditSchedule(0)
    now[0] = 1e9
    assert probes.seconds_left() is None and not audits.is_due


def test_a_costly_audit_stretches_the_period(now, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    audits = AuditSchedule(10)
    audits.end(cpu_seconds=3)
    now[0] = 3 / 0.02 / 2
    assert not audits.is_due
    now[0] *= 2
    assert audits.is_due


def test_retries_back_off_to_an_hour_and_start_anew_after_a_quiet_one(now):
    back_off, waits = BackOff(), []
    for _ in range(14):
        waits.append(back_off.next_wait())
        now[0] += waits[-1]
    assert waits[:3] == [3, 6, 12] and waits[-2:] == [3600, 3600]
    now[0] += 3601
    assert [back_off.next_wait(), back_off.next_wait(cost=20)] == [3, 100]
