"""Tables 2 to 5 of the wear paper, on the NUAA set. The honest split leaves each tool out."""

from benchmarks.papers.runs import figures, trained
from cutwatch.runtime.bundles import read_bundle
from cutwatch.training.history import read_history
from cutwatch.training.tallies import scores_of

# The paper's F1 for green, yellow and red; its accuracy; and its critical errors.
PAPER = {
    "svm": ("2, 5: SVM", ((1, 0.939, 0.941), 0.96, 0)),
    "boosted": ("3, 5: boosted trees", ((0.923, 0.857, 0.898), 0.8933, 1)),
    "bagged": ("bagged trees", None),
    "lstm": ("4, 5: LSTM", ((0.565, 0.370, 0.440), 0.4533, 7)),
    "per_cut": ("the model that `train` picks", None),
}


def cell(f1s, accuracy, critical_errors):
    return f"{accuracy:.2f}, {critical_errors:.0f} critical; {figures(f1s)}"


def rows(nuaa):
    sides = []
    for split in ("paper", "honest"):
        bundle, _ = trained(f"wear-{split}", "wear", nuaa, "--split", split)
        history = read_history(read_bundle(bundle))
        sides.append(scores_of(history.tallies + history.candidates))
    for model, (title, paper) in PAPER.items():
        ours = (side[model] for side in sides)
        cells = [cell(s["f1_by_class"].values(), s["accuracy"], s["critical_errors"]) for s in ours]
        yield f"Wear {title}", cell(*paper) if paper else "", *cells
