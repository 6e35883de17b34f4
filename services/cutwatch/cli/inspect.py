"""`cutwatch inspect`: what was understood of a recording."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cutwatch.cli.printing import print_json, stdout
from cutwatch.common.settings import ConfigError
from cutwatch.recordings.datasets import find_entries
from cutwatch.recordings.errors import RecordingError
from cutwatch.recordings.recording import Recording
from cutwatch.runtime.bundles import check_new, read_bundle
from cutwatch.runtime.profile import Rule
from cutwatch.runtime.trained import as_yaml, profile_content
from cutwatch.training.corpus import Reader, channels_of
from cutwatch.training.inspection import Preview, channel_facts, preview, sensor_faults
from cutwatch.training.job import Job, some_of
from cutwatch.training.matching import matched

IMAGE_SUFFIXES = (".png", ".svg", ".pdf")
CUTS_LISTED = 8
ASK_FOR_RATE = "The file states no rate; give it with --rate, or in a rate_hz label."


def run(
    file: Path,
    rate_hz: float | None,
    profile: Path | None,
    models: Sequence[Path],
    plot: Path | None,
    save_profile: Path | None,
    as_json: bool,
) -> None:
    _check(file, profile, models, plot, save_profile)
    reader = Reader(Job(file, profile=profile, rate_hz=rate_hz))
    (entry,) = find_entries(file)
    recording, given = reader.read(entry), reader.stated
    if models:
        given, fitted = matched([read_bundle(model) for model in models], recording)
        recording = recording if recording.named else fitted
    if save_profile:
        channels_of(recording)  # says so if the rate is unknown
    seen, notes = None, list(recording.notes)
    try:
        timed = all(signal.rate_hz for signal in recording.signals)
        seen = preview(recording, given) if timed else None
        notes += [ASK_FOR_RATE] * (not timed)
    except (ConfigError, RecordingError) as error:
        if profile or save_profile:
            raise
        notes.append(f"Its cuts cannot be previewed: {error}")
    facts = {"channels": [channel_facts(signal) for signal in recording.signals], "notes": notes}
    facts |= _preview_facts(seen) if seen else {}
    if as_json:
        print_json(facts)
    else:
        _print(facts)
    if plot:
        _plot(plot, recording, seen)
    if save_profile and seen:
        simulated = {"simulated": seen.profile.simulated or recording.simulated}
        content = profile_content(seen.profile.model_copy(update=simulated).signals())
        save_profile.write_text(as_yaml(content), encoding="utf-8")


def _check(
    file: Path, profile: Path | None, models: Sequence[Path], plot: Path | None, saved: Path | None
) -> None:
    if file.is_dir():
        raise RecordingError(f"{file} is a folder; inspect takes one recording.")
    if profile and models:
        raise ConfigError("Give either --profile FILE, or one or more --model BUNDLE.")
    if plot and plot.suffix.lower() not in IMAGE_SUFFIXES:
        raise ConfigError(f"--plot {plot} must end in one of {', '.join(IMAGE_SUFFIXES)}.")
    for path in filter(None, (plot, saved)):
        check_new(path)


def _preview_facts(seen: Preview) -> dict[str, Any]:
    def content(rule: Rule) -> dict[str, Any]:
        return {"rule": rule.rule} | rule.model_dump(exclude_defaults=True)

    hop_s = seen.scan.layout.hop_s
    return {
        "duration_s": seen.scan.recording.duration_s,
        "segmentation": content(seen.profile.segmentation),
        "cuts_s": [[round(c.start * hop_s, 3), round(c.stop * hop_s, 3)] for c in seen.scan.cuts],
        "suggestions": [{"segmentation": content(r), "cuts": n} for r, n in seen.suggestions],
        "sensor_faults": sensor_faults(seen.scan),
    }


def _print(facts: dict[str, Any]) -> None:
    rows = [list(facts["channels"][0]), *(list(map(_text, c.values())) for c in facts["channels"])]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        stdout.print(
            name.ljust(widths[0]), *map(str.rjust, cells, widths[1:], strict=True), sep="  "
        )
    stdout.print()
    for note in facts["notes"]:
        stdout.print(note)
    if "cuts_s" not in facts:
        return
    alike: dict[str, list[str]] = {}
    for fault in facts["sensor_faults"]:
        words = f"{fault['code'].removeprefix('REASON_CODE_')} in {fault['share']:.1%} of the hops"
        alike.setdefault(words, []).append(fault["channel"])
    for words, names in alike.items():
        stdout.print(f"{words}: {some_of(names)}.")
    spans = some_of([f"{start:g}-{end:g} s" for start, end in facts["cuts_s"]], CUTS_LISTED)
    stdout.print(
        f"Cuts in its {facts['duration_s']:g} s ({len(facts['cuts_s'])}): {spans or 'none'}"
    )
    stdout.print(f"  segmentation: {as_yaml(facts['segmentation']).strip()}")
    others = [
        each for each in facts["suggestions"] if each["segmentation"] != facts["segmentation"]
    ]
    if others:
        stdout.print("Other rules to try:")
    for each in others:
        stdout.print(
            f"  segmentation: {as_yaml(each['segmentation']).strip()}  # cuts: {each['cuts']}"
        )


def _text(value: object) -> str:
    return "?" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def _plot(path: Path, recording: Recording, seen: Preview | None) -> None:
    from cutwatch.training.report import signals, style  # brings matplotlib

    with style.styled():
        scan = seen.scan if seen else None
        signals.of_recording(recording.path.name, recording.signals, scan).savefig(path)
