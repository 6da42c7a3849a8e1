"""What the worker says when it is stuck, or when posts miss the window."""

import numpy as np

from stream.worker.health import Health
from stream.worker.lateness import Lateness

APRIL_30_2015_MS = 1_430_352_000_000


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def test_one_stuck_duty_fails_health_and_then_ends_the_worker():
    health = Health(100, clock := Clock())
    health.progress("committed")
    clock.now = 51
    health.progress("fetched posts")
    assert (health.problem(), health.reason_to_give_up()) == ("this worker has not committed for 51 s", None)
    clock.now, health.cause = 101, "cannot reach Kafka"
    assert health.reason_to_give_up() == "this worker has not committed for 101 s: cannot reach Kafka"
    health.progress("committed")
    assert health.problem() is None


def test_time_spent_frozen_is_not_a_stall():
    health = Health(100, clock := Clock())
    health.progress("committed")
    clock.now = 500
    health.excuse(490)
    assert health.problem() is None


def test_mostly_late_posts_are_explained_but_not_again_and_again(caplog):
    lateness = Lateness(clock := Clock())
    late, timely = np.full(300, APRIL_30_2015_MS - 86_400_000), np.full(400, APRIL_30_2015_MS)
    lateness.observe(np.concatenate([late, timely]), 0, APRIL_30_2015_MS)
    assert not caplog.messages
    lateness.observe(late, 0, APRIL_30_2015_MS)
    lateness.observe(late, 0, APRIL_30_2015_MS)
    (warning,) = caplog.messages
    assert "300 of the last 300" in warning and "around 2015-04-29" in warning and "start to 2015-04-30" in warning
    clock.now = 301
    lateness.observe(timely[:10], 300, APRIL_30_2015_MS)
    assert "dated in the future (300 of the last 310)" in caplog.messages[1]
