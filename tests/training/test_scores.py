import numpy as np
import pytest
from sklearn import metrics

from cutwatch.training.anomaly.thresholds import calibrated_epsilon
from cutwatch.training.cases import Cases, likeliest
from cutwatch.training.job import Job, TrainingError
from cutwatch.training.roc import roc_of
from cutwatch.training.splits import grouped_plan, paper_plan
from cutwatch.training.tallies import tally_of

RNG = np.random.default_rng(0)


def test_scores_equal_scikit_learns_with_the_unjudged_as_wrong():
    truth = RNG.choice(3, 400, p=[0.2, 0.5, 0.3])
    probabilities = RNG.dirichlet([1] * 4, 400) + 0.3 * np.eye(4)[truth]
    probabilities[:40] = np.nan
    predicted = likeliest(probabilities)
    tally = tally_of(Cases("a", "wxyz", np.arange(400), truth, predicted, probabilities), {})
    for average in ("macro", "weighted"):
        expected = [
            metrics.f1_score(truth, guess, labels=[0, 1, 2], average=average)
            for guess in (predicted, np.ones(400))
        ]
        assert tally.figures[f"{average}_f1"] == pytest.approx(expected)
    assert tally.figures["accuracy"].value == np.mean(truth == predicted)
    assert tally.figures["unjudged_share"].value == 0.1
    worst = np.where(
        np.isnan(probabilities[:, 1]), np.where(truth == 1, -1, 2), probabilities[:, 1]
    )
    assert tally.rocs["x"].auc == pytest.approx(metrics.roc_auc_score(truth == 1, worst), abs=1e-4)


def test_more_windows_of_the_same_recordings_do_not_narrow_the_interval():
    bad = np.arange(20) % 2 == 1
    scores = RNG.random(20) + 0.3 * bad
    few = roc_of(bad, scores, np.arange(20))
    many = roc_of(bad.repeat(100), scores.repeat(100), np.arange(20).repeat(100))
    assert many.auc_interval == few.auc_interval
    assert few.auc_interval[0] < few.auc - 0.1 and few.auc < few.auc_interval[1]


@pytest.mark.parametrize(
    ("good_scores", "epsilon"),
    [([0.01] * 100, 0.05), ([0.01] * 95 + [0.695] * 5, 0.2), ([0.295] * 95 + [0.9] * 5, 0.2)],
)
def test_epsilon_grows_over_false_flags_unless_too_much_becomes_unclear(good_scores, epsilon):
    assert calibrated_epsilon(np.array(good_scores)) == epsilon


@pytest.mark.parametrize("folds", [None, 3])
def test_a_split_keeps_groups_whole_and_labels_on_every_side(tmp_path, folds):
    machines, names = [f"m{n % 10}" for n in range(60)], list(map(str, range(60)))
    labels = [n // 10 % 2 for n in range(60)]
    plan = grouped_plan(Job(tmp_path, folds=folds), machines, names, labels, "recording")
    for split in plan.splits:
        sides = (split.train, split.validation, split.test)
        assert sorted(n for side in sides for n in side) == list(range(60))
        assert sum(len({n % 10 for n in side}) for side in sides) == 10
        assert all({labels[n] for n in side} == {0, 1} for side in sides if len(side))
    assert sum(len(split.test) for split in plan.splits) == (60 if folds else 12)
    with pytest.raises(TrainingError, match="Too little data"):
        grouped_plan(Job(tmp_path), names[:12], names[:12], labels[:12], "recording")


def test_with_two_machines_one_is_kept_out_and_validation_is_by_recording(tmp_path):
    machines, labels = ["a", "b"] * 10, [0] * 10 + [1] * 10
    names = list(map(str, range(20)))
    (split,) = grouped_plan(Job(tmp_path), machines, names, labels, "recording").splits
    assert len(split.test) == 10 and len({machines[n] for n in split.seen}) == 1


def test_the_papers_folds_test_each_window_once(tmp_path):
    splits = paper_plan(Job(tmp_path, folds=4), 100).splits
    assert sorted(n for split in splits for n in split.test) == list(range(100))
    assert all(sorted([*split.seen, *split.test]) == list(range(100)) for split in splits)
