"""Maps the rows of a sheet onto the cuts of their recordings."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from cutwatch.recordings.datasets import Entry
from cutwatch.recordings.sheets import Row
from cutwatch.runtime.profile import rule_channel
from cutwatch.training.corpus import Corpus
from cutwatch.training.job import Job, TrainingError, steps
from cutwatch.training.scan import Indexes, Scan
from cutwatch.training.suggestions import suggest_rules

MAX_REGIONS = 1000
RULES_TRIED = 4


@dataclass(frozen=True)
class Pass:
    recording: int
    cut: range
    """In hops."""
    ground: range
    """The cut, and the idle hops that are nearer to it than to another."""
    regions: list[Row | None]
    """The measurements of its equal parts. None for one that the sheet lacks."""

    @property
    def rows(self) -> list[Row]:
        return [row for row in self.regions if row]

    def regions_of(self, hops: Indexes) -> Indexes:
        """Each hop's place in `regions`: below 0 before the cut, and past the last one after it."""
        return (hops - self.cut.start) * len(self.regions) // len(self.cut)

    def group(self, column: str) -> str:
        return next((row for row in self.rows if row.cells.get(column)), self.rows[0]).text(column)


def by_recording(passes: Sequence[Pass]) -> list[tuple[int, list[tuple[int, Pass]]]]:
    """Each recording's passes, with their places in `passes`."""
    numbered = groupby(enumerate(passes), lambda item: item[1].recording)
    return [(index, list(items)) for index, items in numbered]


def find_passes(corpus: Corpus, indexes: Iterable[int]) -> list[Pass]:
    return [one for i in indexes for one in passes_of(corpus.entries[i], i, corpus.scan(i))]


def passes_of(entry: Entry, index: int, scan: Scan) -> list[Pass]:
    """The passes in the order of their numbers are the cuts. With no pass, a row is for all."""
    listed, cuts = _listed(entry), scan.cuts
    if not cuts or (entry.cell("pass") and len(listed) != len(cuts)):
        raise TrainingError(
            f"{entry.path} has {len(cuts)} cuts, and the sheet lists {len(listed)}; list every "
            "pass, measured or not, and check the segmentation with `cutwatch inspect --plot`."
        )
    edges = [0, *((a.stop + b.start) // 2 for a, b in pairwise(cuts)), scan.hops]
    count = max(_number(row, "region") for row in entry.rows) if entry.cell("region") else 1
    if count > MAX_REGIONS:
        raise TrainingError(f"{entry.name} has a region {count}; number them from 1 in each pass.")
    return [
        Pass(index, cut, range(*ground), _regions(listed[place % len(listed)], count))
        for place, (cut, ground) in enumerate(zip(cuts, pairwise(edges), strict=True))
    ]


def _number(row: Row, column: str) -> int:
    """`2`, `L2` and `pass 2` are all 2."""
    if not (match := re.fullmatch(r"\D*0*([1-9]\d{0,8})(\.0)?", text := row.text(column))):
        raise TrainingError(f'{row.where}: {column} is "{text}"; number them from 1.')
    return int(match[1])


def _listed(entry: Entry) -> list[list[Row]]:
    if not entry.cell("pass"):
        return [entry.rows]
    passes: dict[int, list[Row]] = {}
    for row in entry.rows:
        passes.setdefault(_number(row, "pass"), []).append(row)
    return [passes[number] for number in sorted(passes)]


def _regions(rows: Sequence[Row], count: int) -> list[Row | None]:
    if len(rows) == 1 and not rows[0].cells.get("region"):
        return [rows[0]]
    numbered = {_number(row, "region"): row for row in rows}
    if len(numbered) < len(rows):
        raise TrainingError(f"{rows[-1].where}: a region of this pass is listed twice.")
    return [numbered.get(number) for number in range(1, count + 1)]


def segmented(job: Job, corpus: Corpus, idle_expected: bool) -> tuple[Corpus, list[Pass]]:
    """Where no profile gives a rule, the first suggested one that finds the passes listed."""
    everything = range(len(corpus.entries))
    counts = [len(_listed(entry)) for entry in corpus.entries]
    learned = corpus.having_learned(everything)
    if "segmentation" not in corpus.profile.model_fields_set and (idle_expected or max(counts) > 1):
        for rule in suggest_rules(learned.scan(counts.index(max(counts))))[:RULES_TRIED]:
            update = {"segmentation": rule}
            trial = replace(learned, profile=learned.profile.model_copy(update=update))
            if all(len(trial.scan(index).cuts) == counts[index] for index in everything):
                job.note(f"Cuts are found by the {rule.rule} rule on {rule_channel(rule)}.")
                corpus = replace(corpus, profile=corpus.profile.model_copy(update=update))
                learned = trial
                break
        else:
            job.note("No rule finds the passes listed, so each recording is taken as one cut.")
    return corpus, find_passes(learned, steps(everything, "Finding cuts"))
