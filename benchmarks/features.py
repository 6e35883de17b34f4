"""The wear features and the SVM's selection, each against its usual library in the same run."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import time
import timeit

import emd as emd_package
import numpy as np
from scipy import signal
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from cutwatch.feature_extraction import emd, features
from cutwatch.tool_wear_classifier.classes import wear_classes
from cutwatch.training.wear import selection, svm

RATE_HZ = 50_000
LENGTHS = (1_013, 30_000, 700_001)
NOT_EMD = [name for name in features.NAMES if name not in emd.NAMES]


def cut_signal(length):
    """Tooth impacts with harmonics, a drift and noise."""
    rng, t = np.random.default_rng(length), np.arange(length) / RATE_HZ
    tones = sum(np.sin(2 * np.pi * 617 * order * t + order) / order for order in (1, 2, 3))
    return tones + 0.01 * rng.standard_normal(length).cumsum() + rng.normal(0, 0.5, length)


def seconds(call):
    call()
    runs, _ = timeit.Timer(call).autorange()
    return min(timeit.repeat(call, number=runs, repeat=3)) / runs


def package_emd(x, sifts):
    residue = x[:, None]
    for count in sifts:
        mode, _ = emd_package.sift.get_next_imf(residue, max_iters=count, stop_method="fixed")
        residue = residue - mode


def plain_features(x):
    """One NumPy or SciPy call for each feature. It leaves out the search for lobes and widths."""

    def welch():
        segment = 2 * (len(x) // 9)
        return signal.welch(x, RATE_HZ, "hamming", segment, detrend=False)

    def periodogram():
        return signal.periodogram(x, RATE_HZ, ("kaiser", 38))[1]

    def rms():
        return np.sqrt(np.mean(x**2))

    def peak():
        return np.max(np.abs(x))

    return [
        *(np.mean(x), rms(), np.std(x, ddof=1), rms() / np.mean(np.abs(x)), peak()),
        *(peak() / rms(), peak() / np.mean(np.sqrt(np.abs(x))) ** 2, peak() / np.mean(np.abs(x))),
        *(np.median(periodogram()), np.argmax(periodogram()), np.median(periodogram())),
        *(np.average(*welch()[:1]), np.cumsum(welch()[1]), np.sum(welch()[1])),
        *(np.cumsum(welch()[1]), np.argmax(welch()[1]), np.max(welch()[1]), np.argmax(welch()[1])),
    ]


def wear_table():
    """75 cuts and 308 features, of which 30 follow the wear through noise."""
    rng = np.random.default_rng(0)
    vb_mm, table = rng.uniform(0.02, 0.45, 75), rng.normal(size=(75, 308))
    table[:, rng.choice(308, 30, replace=False)] += np.outer(vb_mm, rng.normal(0, 8, 30))
    return table, vb_mm


def compare_selection():
    table, vb_mm = wear_table()
    groups = np.arange(len(vb_mm)).astype(str)
    started = time.perf_counter()
    columns = selection.select_features(table, vb_mm, groups)
    svm.tune_and_fit(table[:, columns], vb_mm, groups)
    ours_s = time.perf_counter() - started

    started = time.perf_counter()
    scaled, classes = StandardScaler().fit_transform(table), wear_classes(vb_mm)
    selector = SequentialFeatureSelector(SVC(), n_features_to_select=len(columns), cv=10)
    chosen = selector.fit_transform(scaled, classes)
    grid = {"svc__C": svm.COSTS, "svc__gamma": svm.GAMMAS}
    GridSearchCV(make_pipeline(SVC()), grid, cv=10).fit(chosen, classes)
    row(f"Select {len(columns)} of 308 and tune, 75 cuts", ours_s, time.perf_counter() - started)


def row(name, ours_s, peer_s):
    print(
        f"| {name} | {1000 * ours_s:,.2f} ms | {1000 * peer_s:,.2f} ms | {peer_s / ours_s:.1f}x |"
    )


def main():
    print("| Work | Cutwatch | Peer | Faster by |")
    for x in map(cut_signal, LENGTHS):
        sifts = [count for _, count in emd.decompose(x)]
        ours_s = seconds(lambda x=x: emd.envelope_energies(x))
        peer_s = seconds(lambda x=x, sifts=sifts: package_emd(x, sifts))
        row(f"EMD, {len(x):,} samples, {sum(sifts)} sifts", ours_s, peer_s)
    for x in map(cut_signal, LENGTHS):
        ours_s = seconds(lambda x=x: features.extract(x, RATE_HZ, NOT_EMD))
        row(f"18 features, {len(x):,} samples", ours_s, seconds(lambda x=x: plain_features(x)))
    compare_selection()


if __name__ == "__main__":
    main()
