"""The commands that work on files, and their options."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

from cutwatch.cli.options import DataSet, Json, Labels, Models, Rate, Seed

app = Typer()


class ModelKind(StrEnum):
    ANOMALY = "anomaly"
    WEAR = "wear"
    QUALITY = "quality"


class DataKind(StrEnum):
    TURNING = "turning"
    FAULTS = "faults"
    PARTS = "parts"


class SplitKind(StrEnum):
    HONEST = "honest"
    PAPER = "paper"


@app.command()
def simulate(
    kind: Annotated[
        DataKind,
        Argument(
            help="turning: passes with quality and wear. faults: good and bad passes. "
            "parts: bars of eight passes, each measured in three regions."
        ),
    ],
    out: Annotated[Path, Option(help="A new folder for the data set.")],
    passes: Annotated[int, Option(min=1, max=100_000)] = 160,
    seed: Seed = 0,
) -> None:
    """Write a data set from the simulated lathe."""
    from cutwatch.runtime.bundles import check_free
    from cutwatch.simulator.datasets import write_dataset, write_parts

    check_free(out)
    if kind is DataKind.PARTS:
        write_parts(out, passes, seed)
    else:
        write_dataset(out, passes, seed, with_faults=kind is DataKind.FAULTS)
    echo(f"Wrote {passes} simulated passes to {out}.", err=True)


@app.command()
def inspect(
    file: Path,
    rate_hz: Rate = None,
    profile: Annotated[Path | None, Option(help="Preview this profile's segmentation.")] = None,
    model: Models = None,
    plot: Annotated[
        Path | None, Option(metavar="IMAGE", help="Draw signals and cuts in a new PNG, SVG or PDF.")
    ] = None,
    save_profile: Annotated[
        Path | None, Option(metavar="FILE", help="Write channels and rule as a new profile.")
    ] = None,
    json: Json = False,
) -> None:
    """Show what a recording holds, its cuts, and rules that would find them."""
    from cutwatch.cli import inspect

    inspect.run(file, rate_hz, profile, model or [], plot, save_profile, json)


@app.command()
def train(
    kind: ModelKind,
    data: DataSet,
    out: Annotated[Path, Option(help="A new folder for the bundle.")],
    labels: Labels = None,
    profile: Annotated[
        Path | None, Option(help="Channels and segmentation. Default: DATA/profile.yaml, if any.")
    ] = None,
    rate_hz: Rate = None,
    channel: Annotated[list[str] | None, Option(help="Read this channel. Repeatable.")] = None,
    group_by: Annotated[
        str | None, Option(metavar="COLUMN", help="Keep whole values of this column out to score.")
    ] = None,
    split: Annotated[
        SplitKind, Option(help="paper: near copies on both sides, only for comparison.")
    ] = SplitKind.HONEST,
    folds: Annotated[
        int | None, Option(min=2, max=1000, help="Score by k-fold, then fit on all the data.")
    ] = None,
    model: Annotated[
        str | None,
        Option(
            help="Wear: svm, bagged, boosted or lstm; by default the best. "
            "Anomaly: roughlstm, or the baseline lstm, cnn-lstm or wavelet-lstm."
        ),
    ] = None,
    windows: Annotated[
        int | None,
        Option(min=100, max=10**8, help="Anomaly, quality: how many windows to train on in all."),
    ] = None,
    window: Annotated[int | None, Option(min=1, help="Anomaly, quality: samples a window.")] = None,
    step: Annotated[
        int | None, Option(min=1, help="Anomaly, quality: samples between windows.")
    ] = None,
    head: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN[=LIMITS|=N]",
            help="Quality: a head, with class limits or N equal classes. Repeatable.",
        ),
    ] = None,
    patience: Annotated[
        int | None, Option(min=1, help="Quality: stop after this many epochs with no gain.")
    ] = None,
    feature: Annotated[
        list[str] | None,
        Option(metavar="CHANNEL.NAME", help="Wear: use this, and select none. Repeatable."),
    ] = None,
    units: Annotated[
        tuple[int, int] | None, Option(metavar="N N", help="Wear: the LSTM's two layers.")
    ] = None,
    all_axes: Annotated[
        bool, Option("--all-axes", help="Anomaly: read the axes together, not one at a time.")
    ] = False,
    epsilon: Annotated[
        float | None,
        Option(
            min=0.001, max=0.499, help="Anomaly: half the boundary region. Default: calibrated."
        ),
    ] = None,
    noise: Annotated[
        float | None, Option(min=0, max=10, help="Anomaly: added noise, in typical deviations.")
    ] = None,
    device: Annotated[str, Option(help="Where torch trains, such as cuda.")] = "cpu",
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Train a model, score it on data kept out, and write its bundle."""
    from cutwatch.cli import train
    from cutwatch.recordings.sheets import column_key
    from cutwatch.training.job import Job

    job = Job(
        data,
        labels=labels,
        profile=profile,
        rate_hz=rate_hz,
        channels=channel or (),
        group_by=group_by and column_key(group_by),
        paper_split=split is SplitKind.PAPER,
        folds=folds,
        seed=seed,
        device=device,
        model=model,
        windows=windows,
        window=window,
        step=step,
        heads=head or (),
        patience=patience,
        features=feature or (),
        units=units,
        all_axes=all_axes,
        epsilon=epsilon,
        noise=noise,
    )
    train.run(kind, job, out, json)


@app.command()
def evaluate(
    bundle: Path,
    data: DataSet,
    out: Annotated[
        Path | None, Option(help="A new HTML file. Default: report.html, or the next free name.")
    ] = None,
    labels: Labels = None,
    rate_hz: Rate = None,
    json: Json = False,
) -> None:
    """Score a bundle on labelled recordings, and write a report with plots."""
    from cutwatch.cli import evaluate
    from cutwatch.training.job import Job

    evaluate.run(bundle, Job(data, labels=labels, rate_hz=rate_hz), out, json)


@app.command()
def predict(
    bundle: Path,
    data: Annotated[Path, Argument(help="A recording, or a folder of them.")],
    rate_hz: Rate = None,
    json: Json = False,
) -> None:
    """Give one verdict for each recording."""
    from cutwatch.cli import predict

    predict.run(bundle, data, rate_hz, json)
