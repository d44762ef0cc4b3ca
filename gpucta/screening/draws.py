"""How many permutations a sampled p gets. A large p is soon clear, and a small one needs all that it can have.

Each round starts afresh, and a p goes on to the next only while it has few hits. The p of the round in which it
stops is valid, since whichever round could put it below a level is the one that it has.
"""

from collections.abc import Iterator
from typing import NamedTuple

from gpucta.screening.settings import ScreenSettings
from gpucta.settings import DEFAULT_ITERATIONS, MAX_ITERATIONS

_FIRST_DRAWS = 256
_CHEAP_STEPS = 2e9  # With less work than this in all, every p has the iterations in full.
_GROWTH = 4
_MANY_HITS, _SOME_HITS = 64, 10
_SPARE = 2.5  # A p without a hit is this far below the strictest level of Holm's test.


class Round(NamedTuple):
    draws: int
    enough: int  # The hits with which a p stops here.


def rounds(settings: ScreenSettings, steps: float, columns: int) -> tuple[Round, ...]:
    """`steps` is the work of one permutation of one column.

    Where the plain p-values pick the survivors, the smallest get draws enough to pass, however many are tested.
    """
    asked = settings.iterations or DEFAULT_ITERATIONS
    first = asked if asked * steps * columns <= _CHEAP_STEPS else min(_FIRST_DRAWS, asked)
    most = asked if settings.deciding == "maxt" else min(int(_SPARE * columns / settings.alpha), MAX_ITERATIONS)
    before = [Round(draws, _MANY_HITS) for draws in _growing(first, asked)]
    return (*before, *(Round(draws, _SOME_HITS) for draws in (*_growing(asked, most), max(asked, most))))


def _growing(first: int, stop: int) -> Iterator[int]:
    while first < stop:
        yield first
        first *= _GROWTH
