import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC

from cutwatch.tool_wear_classifier.classes import predict, wear_classes
from cutwatch.tool_wear_classifier.svm import WearSvm, scaled
from cutwatch.tool_wear_classifier.trees import WearTrees
from cutwatch.training.wear import selection, svm, trees

RNG = np.random.default_rng(0)
VB_MM = RNG.uniform(0.03, 0.42, 150)
FEATURES = RNG.normal(5, 1, (150, 20))
FEATURES[:, 7] = np.exp(10 * VB_MM + RNG.normal(0, 0.1, 150))
GROUPS = (np.arange(150) % 6).astype(str)


def test_the_class_limits_hold_for_values_as_floats_store_them():
    values = np.array([0.15, np.float32(0.15), 0.151, 0.299, 0.1 + 0.2, 0.29999, 0.3])
    assert wear_classes(values).tolist() == [0, 0, 1, 1, 2, 2, 2]


@pytest.mark.parametrize("up_to_mm", [0.29, 1])
def test_the_stored_svm_equals_scikit_learns(up_to_mm):
    features, vb_mm = FEATURES[up_to_mm > VB_MM, 6:9], VB_MM[up_to_mm > VB_MM]
    model = WearSvm.from_bytes(
        svm.fit(features[:70], vb_mm[:70], svm.by_classes, 10, 0.1).to_bytes()
    )
    x = scaled(features, model.typical, model.mean, model.deviation)
    margins, estimates_mm = model.margins_and_vb(features[70:])
    svc = SVC(C=10, gamma=0.1, class_weight="balanced").fit(x[:70], wear_classes(vb_mm[:70]))
    assert margins.argmax(axis=1).tolist() == svc.predict(x[70:]).tolist()
    mean = vb_mm[:70].mean()
    ridge = KernelRidge(alpha=0.1, kernel="rbf", gamma=0.1).fit(x[:70], vb_mm[:70] - mean)
    np.testing.assert_allclose(estimates_mm, ridge.predict(x[70:]) + mean, atol=1e-9)


def test_the_stored_trees_equal_scikit_learns():
    targets = np.c_[np.eye(3)[wear_classes(VB_MM)], VB_MM / trees.VB_UNIT_MM]
    forest = RandomForestRegressor(10, max_features=3, random_state=0)
    forest.fit(FEATURES[:100], targets[:100])
    model = WearTrees.from_bytes(trees.as_arrays(forest.estimators_, np.ones(10)).to_bytes())
    expected = forest.predict(FEATURES[100:]) * [1, 1, 1, trees.VB_UNIT_MM]
    np.testing.assert_allclose(np.column_stack(model.estimate(FEATURES[100:])), expected)


def test_selection_finds_the_feature_that_carries_wear():
    columns = selection.select_features(FEATURES[:100], VB_MM[:100], GROUPS[:100])
    assert 7 in columns and len(columns) <= 4


@pytest.mark.parametrize("name", ["svm", "bagged", "boosted"])
def test_each_model_learns_and_its_verdicts_agree(name):
    x, data = FEATURES[:, 5:9], (VB_MM[:100], GROUPS[:100])
    if name == "svm":
        model = svm.tune_and_fit(x[:100], *data)
    else:
        model = trees.tune_and_fit(name, x[:100], *data, seed=0)
    probabilities, vb_mm = predict(model, x[100:])
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert (wear_classes(vb_mm) == probabilities.argmax(axis=1)).all()
    assert np.mean(wear_classes(vb_mm) == wear_classes(VB_MM[100:])) > 0.85
