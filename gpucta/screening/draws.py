"""How many permutations a sampled p gets. A large p is soon clear, and a small one needs all that it can have.

Each round starts afresh, and a p goes on to the next only while it has few hits. The p of the round in which it
stops is valid, since whichever round could put it below a level is the one that it has.
"""

from collections.abc import Iterator
from typing import NamedTuple

from gpucta.screening.settings import ScreenSettings
from gpucta.settings import DEFAULT_ITERATIONS, MAX_ITERATIONS

_FIRST_DRAWS = 1000
_CHEAP_STEPS = 2e9  # With less work than this in all, every p has the iterations in full.
_GROWTH = 10
_MANY_HITS, _SOME_HITS = 100, 10
_SPARE = 2.5  # A p without a hit is this far below the strictest level of Holm's test.


class Round(NamedTuple):
    draws: int
    enough: int  # The hits with which a p stops here.


def rounds(settings: ScreenSettings, rows: int, columns: int) -> tuple[Round, ...]:
    """Where the plain p-values pick the survivors, the smallest get draws enough to pass, however many are tested."""
    asked = settings.iterations or DEFAULT_ITERATIONS
    first = min(max(int(_CHEAP_STEPS / rows / columns), _FIRST_DRAWS), asked)
    most = asked if settings.deciding == "maxt" else min(int(_SPARE * columns / settings.alpha), MAX_ITERATIONS)
    before = [Round(draws, _MANY_HITS) for draws in _growing(first, asked)]
    return (*before, *(Round(draws, _SOME_HITS) for draws in (*_growing(asked, most), max(asked, most))))


def _growing(first: int, stop: int) -> Iterator[int]:
    while first < stop:
        yield first
        first *= _GROWTH
