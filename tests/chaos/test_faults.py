import pytest

from tests.chaos.faults import OFTEN, ONCE
from tests.chaos.run import Plan, run

QUICK_BROKERS = {"broker.session.timeout.ms": 3000, "broker.heartbeat.interval.ms": 500}


@pytest.mark.services
def test_nothing_is_lost_or_miscounted_through_one_fault_of_each_kind(model_dir, city_dir, tmp_path):
    plan = Plan(
        posts=20_000,
        rate=300,
        faults=len(ONCE + OFTEN),
        outage_s=3,
        recluster_s=3,
        session_timeout_s=3,
        broker_settings=QUICK_BROKERS,
    )
    verdict = run(plan, model_dir, city_dir / "pois.csv", tmp_path)
    assert verdict.problems == []
    assert verdict.cells > 50
    assert any(strike.repeated for strike in verdict.strikes), "no fault struck between a write and its commit"
