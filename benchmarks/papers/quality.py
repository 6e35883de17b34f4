"""Tables 8 to 13 of the quality paper, on its sixteen passes as the simulator turns them.

The honest figure is of the same bundle on eight new bars.
"""

from benchmarks.papers.runs import evaluated, figures, simulated, trained

HEADS = ("ra_um", "rz_um", "diameter_um")
TORQUES = ["spindle_torque", "z_torque", "x_torque"]
# Each setting with the paper's F1 for Ra, Rz and diameter.
WORST_CLASS = (0.98, 0.98, 0.96)
STEPS = {
    200: (0.99, 1, 0.99),
    300: (0.97, 0.97, 0.95),
    400: (1, 0.98, 0.92),
    500: (0.91, 0.91, 0.85),
}
WINDOWS = {
    100: (0.98, 0.98, 0.98),
    200: (0.98, 0.98, 0.98),
    400: (0.97, 0.98, 0.98),
    600: (0.99, 1, 0.99),
    800: (1, 1, 0.99),
    1000: (0.97, 0.97, 0.99),
}
SUBSETS = {
    "vibrations": (["vibration_x", "vibration_z"], (0.80, 0.76, 0.71)),
    "torques": (TORQUES, (0.94, 0.94, 0.96)),
    "velocities": (["spindle_speed", "z_velocity", "x_velocity"], (0.99, 0.99, 0.93)),
    "Z velocity": (["z_velocity"], (0.89, 0.90, 0.79)),
    "Z velocity and torques": (["z_velocity", *TORQUES], (0.99, 0.99, 0.98)),
}
CLASSES = {
    2: (0.97, 0.99, 0.98),
    3: (0.91, 0.98, 0.97),
    5: (0.79, 0.89, 0.98),
    7: (0.74, 0.69, 0.64),
    9: (0.78, 0.72, 0.71),
}


def rows():
    bars = simulated("bars", "--passes", 16)
    new_bars = simulated("new-bars", "--passes", 64, "--seed", 1)

    def row(title, paper, options, score=lambda scores: scores["macro_f1"], decimals=2):
        name = "quality" + "".join(map(str, options))
        bundle, scores = trained(name, "quality", bars, "--split", "paper", *options)
        ours = (
            figures((score(side[f"{head}_per_window"]) for head in HEADS), decimals)
            for side in (scores, evaluated(bundle, new_bars))
        )
        return f"Quality {title}", figures(paper, decimals), *ours

    yield row("8: 10 folds", (0.978, 0.983, 0.985), ["--folds=10"], decimals=3)
    yield row("8: the same, while cutting", (), ["--folds=10"], while_cutting, decimals=3)
    yield row("8: the same, weighted", (), ["--folds=10"], weighted, decimals=3)
    yield row("9: the worst class", WORST_CLASS, [], lambda s: min(s["f1_by_class"].values()))
    for step, paper in STEPS.items():
        yield row(f"10: step {step}, weighted", paper, [f"--step={step}"], weighted)
    for window, paper in WINDOWS.items():
        yield row(f"11: window {window}", paper, [f"--window={window}"])
    for name, (channels, paper) in SUBSETS.items():
        yield row(f"12: {name}", paper, [f"--channel={channel}" for channel in channels])
    for count, paper in CLASSES.items():
        yield row(f"13: {count} equal classes", paper, [f"--head={h}={count}" for h in HEADS])


def while_cutting(scores):
    return scores["macro_f1_while_cutting"]


def weighted(scores):
    return scores["weighted_f1"]
