"""Tables 4 to 10 of the anomaly paper, on the two machines of our Bosch subset.

Tables 6 and 10 are of a third machine. The honest split keeps whole recordings out.
"""

from benchmarks.papers.runs import FOLDER, figures, trained

SPLITS = ("paper", "honest")
# The paper's figures for the X, Y and Z axes. Tables 8 and 9 are means over their three groups of
# operations.
PAPER = {
    "M01": {
        "tables": (4, 8),
        "auc": (0.935, 0.929, 0.979),
        "accuracy": (0.831, 0.850, 0.897),
        "cnn-lstm": (0.826, 0.841, 0.849),
        "wavelet-lstm": (0.822, 0.842, 0.842),
        "lstm": (0.663, 0.654, 0.663),
    },
    "M02": {
        "tables": (5, 9),
        "auc": (0.845, 0.952, 0.895),
        "accuracy": (0.731, 0.861, 0.787),
        "cnn-lstm": (0.850, 0.878, 0.903),
        "wavelet-lstm": (0.851, 0.878, 0.908),
        "lstm": (0.796, 0.781, 0.822),
    },
}


def by_axis(sides, unit, score):
    return [figures(side[unit][f"{score}_on_{axis}"] for axis in "xyz") for side in sides]


def by_time(sides):
    return [figures((s[unit]["auc"] for unit in ("per_second", "per_window")), 3) for s in sides]


def outside_boundary(scores):
    window = scores["per_window"]
    return f"{window['accuracy_outside_boundary']:.2f} on {1 - window['boundary_share']:.0%}"


def rows(bosch):
    header, *lines = (bosch / "labels.csv").read_text().splitlines()

    def both_splits(name, *options):
        runs = (trained(f"{name}-{s}", "anomaly", bosch, "--split", s, *options) for s in SPLITS)
        return [scores for _, scores in runs]

    for machine, paper in PAPER.items():
        sheet = FOLDER / f"{machine}.csv"
        sheet.write_text("\n".join([header, *(line for line in lines if line.startswith(machine))]))
        rough = both_splits(machine, "--labels", sheet)
        first, second = paper["tables"]
        title = f"Anomaly {first}: {machine}, AUC"
        yield f"{title} by window", figures(paper["auc"]), *by_axis(rough, "per_window", "auc")
        yield f"{title} by second", "", *by_axis(rough, "per_second", "auc")
        accuracies = by_axis(rough, "per_window", "accuracy")
        yield f"Anomaly 7: {machine}, RoughLSTM", figures(paper["accuracy"]), *accuracies
        yield f"Anomaly 7: {machine}, outside the boundary", "", *map(outside_boundary, rough)
        # The plain LSTM is the same network, and a window's accuracy ignores the boundary region.
        yield f"Anomaly {second}: {machine}, lstm", figures(paper["lstm"]), *accuracies
        for model in ("cnn-lstm", "wavelet-lstm"):
            sides = both_splits(f"{machine}-{model}", "--labels", sheet, "--model", model)
            accuracies = by_axis(sides, "per_window", "accuracy")
            yield f"Anomaly {second}: {machine}, {model}", figures(paper[model]), *accuracies
    for name, options in (("anomaly", []), ("all-axes", ["--all-axes"])):
        _, shuffled = trained(f"{name}-paper", "anomaly", bosch, "--split", "paper", *options)
        _, folded = trained(f"{name}-folds", "anomaly", bosch, "--folds", 5, *options)
        title = f"Anomaly, both machines, {'all axes at once' if options else 'axis by axis'}"
        yield f"{title}: AUC by second / by window", "", *by_time([shuffled, folded])
        yield (
            f"{title}: macro-F1 by recording",
            "",
            "",
            f"{folded['per_recording']['macro_f1']:.3f}",
        )
