import numpy as np
from sklearn.svm import SVC, SVR

from cutwatch.tool_wear_classifier.svm import WearSvm, scaled, wear_classes
from cutwatch.training import svm_fitting

RNG = np.random.default_rng(0)
VB_MM = RNG.uniform(0.03, 0.42, 150)
FEATURES = RNG.normal(5, 1, (150, 20))
FEATURES[:, 7] = np.exp(10 * VB_MM + RNG.normal(0, 0.1, 150))
GROUPS = (np.arange(150) % 6).astype(str)


def test_the_class_limits_hold_for_values_as_floats_store_them():
    values = np.array([0.15, np.float32(0.15), 0.151, 0.299, 0.1 + 0.2, 0.29999, 0.3])
    assert wear_classes(values).tolist() == [0, 0, 1, 1, 2, 2, 2]


def test_the_stored_model_equals_scikit_learns():
    features = FEATURES[:, 6:9]
    model = WearSvm.from_bytes(svm_fitting.fit(features[:100], VB_MM[:100], 10, 0.1).to_bytes())
    x, classes = (
        scaled(features, model.typical, model.mean, model.deviation),
        wear_classes(VB_MM[:100]),
    )
    margins, vb_mm = model.margins_and_vb(features[100:])
    duels = [
        SVC(C=10, gamma=0.1, class_weight="balanced")
        .fit(x[:100][classes != absent], classes[classes != absent])
        .decision_function(x[100:])
        for absent in (0, 1)
    ]
    np.testing.assert_allclose(margins[:, 2], np.minimum(*duels), atol=0.01)
    expected = SVR(C=10, gamma=0.1, epsilon=0.05).fit(x[:100], 10 * VB_MM[:100]).predict(x[100:])
    np.testing.assert_allclose(vb_mm, expected / 10, atol=1e-3)


def test_selection_finds_the_feature_that_carries_wear_and_the_verdicts_agree():
    columns = svm_fitting.select_features(FEATURES[:100], VB_MM[:100], GROUPS[:100])
    assert 7 in columns and len(columns) <= 4
    model = svm_fitting.tune_and_fit(FEATURES[:100, columns], VB_MM[:100], GROUPS[:100])
    probabilities, vb_mm = model.predict(FEATURES[100:, columns])
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert (wear_classes(vb_mm) == probabilities.argmax(axis=1)).all()
    assert np.mean(wear_classes(vb_mm) == wear_classes(VB_MM[100:])) > 0.85
