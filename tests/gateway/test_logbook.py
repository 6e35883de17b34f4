"""The sums behind the budget, and facts that arrive in any order."""

import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2

from cutwatch.gateway.alarms import ANOMALY
from cutwatch.gateway.budget import evidence_needed_s
from cutwatch.gateway.logbook import ARMING, Logbook
from cutwatch.gateway.observed import WEEK_S, upper_count
from cutwatch.runtime import limits
from cutwatch.training.anomaly.thresholds import good_walk
from cutwatch.training.trace import Trace
from cutwatch.v1 import decision_pb2 as pb
from cutwatch.v1.checkpoint_pb2 import Checkpoint
from cutwatch.v1.store_pb2 import Fact


@pytest.mark.parametrize("seen", [0, 1, 2, 10, 500, 100_000])
def test_the_upper_bound_is_the_exact_one(seen):
    assert upper_count(seen) == pytest.approx(chi2.ppf(0.95, 2 * seen + 2) / 2, rel=1e-4)


@pytest.mark.parametrize("per_week", [30, 300])
def test_scores_that_wander_as_in_training_keep_the_budget(demo_bundles, per_week):
    """Each level of the score lasts a second."""
    rng, manifest = np.random.default_rng(0), demo_bundles["anomaly"].manifest
    (trace := Trace(manifest, [])).scores.extend(np.repeat(rng.beta(1.2, 1.8, 20_000), 10))
    needed_s = evidence_needed_s(manifest.model_copy(update=good_walk([trace])), per_week)
    level_s, alarms = 0, 0
    for step in (2 * rng.beta(1.2, 1.8, WEEK_S) - 1).tolist():
        if (level_s := max(0, level_s + step)) >= needed_s:
            level_s, alarms = 0, alarms + 1
    assert per_week / 5 < alarms < 1.2 * per_week


def sounded(logbook, hop, stream="s", key=ANOMALY):
    at = pb.Decision(machine="m", stream_id=stream, hop=hop)
    return logbook.alarms.sound(key, pb.ALARM_KIND_ANOMALY, at, pb.Reason(), "")


def signature(seconds_ago=0):
    return pb.Signature(user="someone", time_ns=time.time_ns() - seconds_ago * 10**9)


def facts_in(checkpoint):
    return Checkpoint.FromString(checkpoint).facts


@given(st.permutations(range(7)))
def test_facts_give_the_same_state_in_any_order(order):
    first = Logbook("m", (saved := []).append)
    for hop in (1, 11):
        sounded(first, hop)
        first.alarms.calm(ANOMALY, pb.Decision(stream_id="s", hop=hop + 5))
        first.alarms.acknowledge(ANOMALY, signature())
    sounded(first, 21)
    facts = [entry.fact for entry in saved if entry.HasField("fact")]
    second = Logbook("m", saved.append)
    for place in order:
        second.facts.merge(facts[place], is_stored=True)
    assert second.alarms.open == first.alarms.open != {}
    rows = {
        entry.alarm.alarm_id: entry.alarm for entry in sorted(saved, key=lambda e: e.revised_ns)
    }
    assert (
        rows["m/s/alarm-1"].acknowledged.user == rows["m/s/alarm-11"].acknowledged.user == "someone"
    )


def test_an_old_checkpoint_does_not_undo_an_acknowledgement():
    logbook = Logbook("m", [].append)
    sounded(logbook, 7)
    checkpoint = logbook.checkpoint()
    logbook.alarms.close(ANOMALY, signature())
    logbook.resume_from(facts_in(checkpoint))
    assert [output.alarm.state for output in logbook.unsaid] == [pb.ALARM_STATE_CLEARED]
    assert not sounded(logbook, 7) and sounded(logbook, 8)


def test_a_checkpoint_arms_only_while_the_store_is_away_and_touches_no_other_machine():
    now_ns, saved, away = time.time_ns(), [], []
    logbook = Logbook("m", saved.append, lambda: bool(away))
    foreign = pb.Alarm(machine="other", alarm_id="other/s/alarm-1", state=pb.ALARM_STATE_RAISED)
    logbook.resume_from(
        [
            Fact(key=ARMING, revised_ns=now_ns, arming={"armed": True}),
            Fact(key=ANOMALY, revised_ns=now_ns, alarm=foreign),
            Fact(key=ANOMALY, revised_ns=now_ns, alarm={"machine": "m", "revision": 2**32 - 1}),
            Fact(key="observation", revised_ns=now_ns, observation={"watched_s": 1e9}),
            Fact(key="tool/T1", revised_ns=2**62, tool={"tool": "T1"}),
        ]
    )
    assert not (logbook.arming.armed or saved or list(logbook.facts))
    away.append(True)
    assert logbook.arming.armed and not saved


def test_an_acknowledged_alarm_whose_cause_is_never_seen_to_go_ends_after_a_day():
    logbook = Logbook("m", [].append)
    for key, seconds_ago in (("quality/old/", 86_500), ("quality/new/", 86_300)):
        sounded(logbook, 1, key=key)
        logbook.alarms.acknowledge(key, signature(seconds_ago))
    logbook.alarms.expire(time.time_ns())
    assert list(logbook.alarms.open) == ["quality/new/"]


def test_past_its_limit_a_logbook_forgets_the_oldest_tool_and_never_its_alarm():
    logbook = Logbook("m", [].append)
    sounded(logbook, 1)
    for number in range(limits.MAX_FACTS):
        logbook.facts.put(f"tool/{number}", tool=pb.ToolState())
    assert [fact.key for fact in logbook.facts][:2] == [ANOMALY, "tool/1"]
