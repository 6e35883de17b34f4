"""What all plots share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib

# Okabe and Ito's colours, which stay apart for the colour-blind.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PURPLE, SKY, YELLOW, GREY = "#cc79a7", "#56b4e9", "#f0e442", "#8a8a8a"
CYCLE = (BLUE, ORANGE, GREEN, PURPLE, SKY, YELLOW)
OF_CLASS = {
    "good": GREEN,
    "bad": RED,
    "green": GREEN,
    "yellow": ORANGE,
    "red": RED,
    "out_of_range": RED,
    "not_cutting": "#c8c8c8",
}


def colour_of(name: str, place: int) -> str:
    return OF_CLASS.get(name, CYCLE[place % len(CYCLE)])


@contextmanager
def styled() -> Iterator[None]:
    settings: dict[Any, Any] = {
        "text.parse_math": False,  # a $ in a user's name is a $
        "font.size": 9,
        "axes.titlesize": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "figure.constrained_layout.use": True,
        "savefig.dpi": 130,
    }
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield
