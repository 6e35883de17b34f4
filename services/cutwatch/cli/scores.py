"""Scores in the terminal."""

from collections.abc import Sequence

from cutwatch.cli.printing import stdout
from cutwatch.training.tallies import Tally, figure_text, no_better_than_guess


def print_tallies(tallies: Sequence[Tally]) -> None:
    width = max(len(name) for tally in tallies for name in (tally.title, *tally.figures))
    for tally in tallies:
        stdout.print(f"\n{tally.title:<{width + 2}}  {'model':>7}  constant guess")
        for name, (value, baseline) in tally.figures.items():
            texts = figure_text(name, value), figure_text(name, baseline)
            stdout.print(f"  {name:<{width}}  {texts[0]:>7}  {texts[1]:>7}".rstrip())
    stdout.print()
    if weak := no_better_than_guess(tallies):
        stdout.print(f"This model is no more accurate than a constant guess: {weak}.")
