"""promtool judges the configuration, and shows each alert silent on a healthy cluster and firing on a sick one."""

import subprocess
from pathlib import Path

import pytest
import yaml

pytestmark = pytest.mark.services

DEPLOY = Path(__file__).parents[2] / "deploy"
RULES = DEPLOY / "prometheus/alerts.yml"
ALERTS = [rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"] if "alert" in rule]

# A sample a minute: a healthy day, then two hours that may not be.
DAY, SPELL = 1440, 120
ANNOTATED = 'geochirp_records_total{outcome="annotated"}'
REJECTED = 'geochirp_records_total{outcome="rejected"}'
HEALTHY = {  # (first value, rise a minute)
    "up": (1, 0),
    ANNOTATED: (0, 1000),
    REJECTED: (0, 10),
    "geochirp_assigned_partitions": (6, 0),
    "geochirp_consumer_lag_records": (200, 0),
    "geochirp_late_posts_total": (0, 20),
    "geochirp_linked_posts_total": (0, 400),
    "geochirp_words_total": (0, 10_000),
    "geochirp_unknown_words_total": (0, 800),
    "geochirp_recluster_success_timestamp_seconds": (0, 60),
    "geochirp_model_reload_failures_total": (0, 0),
    'geochirp_model_info{version="a"}': (1, 0),
}
SICK = {  # a new rise a minute, or the samples themselves
    "GeochirpWorkerDown": {"up": f"0x{SPELL}"},
    "GeochirpNoWorkers": {"geochirp_assigned_partitions": "stale"},
    "GeochirpStalled": {ANNOTATED: 0, REJECTED: 0},
    "GeochirpFallingBehind": {"geochirp_consumer_lag_records": 500},
    "GeochirpNothingAnnotated": {ANNOTATED: 0},
    "GeochirpManyRejected": {REJECTED: 100},
    "GeochirpMostPostsLate": {"geochirp_late_posts_total": 900},
    "GeochirpEstimatesStale": {"geochirp_recluster_success_timestamp_seconds": 0},
    "GeochirpModelRefused": {"geochirp_model_reload_failures_total": f"0x{SPELL - 10} 1x10"},
    "GeochirpModelsDiffer": {'geochirp_model_info{version="b"}': f"1x{SPELL}"},
    "GeochirpLinkRateDropped": {"geochirp_linked_posts_total": 100},
    "GeochirpVocabularyDrift": {"geochirp_unknown_words_total": 4000},
}


def promtool(*args):
    done = subprocess.run(["promtool", *map(str, args)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def series(job, changes):
    for name in HEALTHY | changes:
        first, rise = HEALTHY.get(name, (0, 0))
        spell = changes.get(name, rise)
        day = f"{first}+{rise}x{DAY - 1}" if name in HEALTHY else f"_x{DAY}"
        later = spell if isinstance(spell, str) else f"{first + rise * DAY}+{spell}x{SPELL}"
        labelled = name.replace("}", ",") if "{" in name else name + "{"
        yield {"series": f'{labelled}job="{job}",instance="worker"}}', "values": f"{day} {later}"}


def expect(selector, count):
    expression = f"count(ALERTS{{{selector}}}) or vector(0)"
    return {"expr": expression, "eval_time": f"{DAY + SPELL}m", "exp_samples": [{"labels": "{}", "value": count}]}


def test_the_configuration_and_rules_are_sound():
    promtool("check", "config", "--lint=all", "--lint-fatal", DEPLOY / "prometheus/prometheus.yml")


def test_each_alert_is_silent_in_health_and_fires_in_its_trouble(tmp_path):
    names = [rule["alert"] for rule in ALERTS]
    inputs = [*series("geochirp", {}), *(each for name in names for each in series(f"geochirp-{name}", SICK[name]))]
    firing = [expect(f'job="geochirp-{name}",alertname="{name}",alertstate="firing"', 1) for name in names]
    test = {"interval": "1m", "input_series": inputs, "promql_expr_test": [expect('job="geochirp"', 0), *firing]}
    unit = {"rule_files": [str(RULES)], "evaluation_interval": "5m", "tests": [test]}
    (tmp_path / "test.yml").write_text(yaml.safe_dump(unit))
    promtool("test", "rules", tmp_path / "test.yml")


def test_each_alert_has_a_severity_a_summary_and_a_section_of_the_runbook():
    runbook = (DEPLOY / "runbook.md").read_text()
    for rule in ALERTS:
        assert rule["labels"]["severity"] in ("critical", "warning", "info")
        assert rule["annotations"]["summary"]
        assert rule["annotations"]["runbook_url"] == f"deploy/runbook.md#{rule['alert'].lower()}"
        assert f"\n## {rule['alert']}\n" in runbook
