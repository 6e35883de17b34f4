"""A load test's result in the terminal."""

from cutwatch.cli.printing import stderr, stdout
from cutwatch.loadtest.outcome import Outcome, facts, stage_table


def show(outcome: Outcome, beside_json: bool) -> None:
    console = stderr if beside_json else stdout
    for name, words in facts(outcome.summary).items():
        console.print(f"{name:<20}{words}")
    console.print()
    headings, *_ = table = stage_table(outcome.summary)
    for name, *cells in table:
        widths = (max(5, len(heading)) for heading in headings[1:])
        console.print(f"{name:<20}", *map(str.rjust, cells, widths, strict=True))
    console.print()
    for line in filter(None, [*outcome.cautions(), outcome.conclusion()]):
        console.print(line)
