"""What a p-value is, and how it is adjusted."""

import math
from typing import Literal

from msgspec import Struct


class PValue(Struct, frozen=True):
    """A p-value and where it came from. A `bound` is proven to be no less than the exact p."""

    value: float
    source: Literal["exact", "bound", "sampled", "fisher", "asymptotic"]
    hits: int | float | None = None  # Under ADJUST, a tie is half a hit.
    draws: int | None = None


def sidak_level(alpha: float, tests: int) -> float:
    """The level for each of several tests that keeps their joint level at `alpha`."""
    return alpha if tests == 1 or alpha >= 1 else -math.expm1(math.log1p(-alpha) / tests)


def sidak_adjusted(p: float, tests: int) -> float:
    """The chance that the best of several independent tests reaches `p`."""
    return p if tests == 1 or p >= 1 else -math.expm1(math.log1p(-p) * tests)
