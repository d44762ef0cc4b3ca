"""Power, sample size and the smallest detectable ESS, for the test of one attribute between two classes."""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import cache, partial
from statistics import NormalDist
from typing import Literal

from msgspec import Struct

from gpucta.errors import UserError
from gpucta.oda.significance import sidak_level
from gpucta.settings import require
from gpucta.validation.detection import Test, binary_power, ordered_power

Kind = Literal["binary", "ordered"]
Sizes = tuple[int, int]

DEFAULT_POWER = 0.8
MOST_ROWS = {"binary": 200_000, "ordered": 50_000}  # In both classes together.
_CURVE_POINTS = 12


class Question(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Of the effect, the sizes and the power, give two; or one of the first two, for a power of .8."""

    ess: float | None = None
    sensitivities: tuple[float, float] | None = None  # In percent. Without them, the two are equal.
    sizes: Sizes | None = None
    power: float | None = None
    ratio: float = 1.0  # Rows of the second class for each of the first, when sizes are sought.
    alpha: float = 0.05
    tests: int = 1  # That alpha is shared among, by Šidák's rule.
    directional: bool = False

    def __post_init__(self) -> None:
        require(self.ess is None or self.sensitivities is None, "Give the ESS or the sensitivities, not both.")
        require(all(0 <= each <= 100 for each in self.sensitivities or ()), "A sensitivity is from 0 to 100.")
        require(
            self.effect is None or 1 <= self.effect <= 100,
            "The ESS, which is the sum of the sensitivities less 100, must be from 1 to 100. Give percentages.",
        )
        require(self.effect is not None or self.sizes is not None, "Give an ESS, the sizes of the classes, or both.")
        require(None in (self.effect, self.sizes, self.power), "Leave out the one to find: ESS, sizes or power.")
        require(self.power is None or 0.05 < self.power <= 0.9999, "The power is above .05 and at most .9999.")
        require(1e-3 <= self.ratio <= 1e3, "The ratio of the classes must be from .001 to 1,000.")
        require(1e-6 <= self.alpha <= 0.5, "Alpha must be from .000001 to .5.")
        require(1 <= self.tests <= 10**7, "The number of tests must be from 1 to 10,000,000.")
        if self.sizes is not None:
            require(self.ratio == 1, "The ratio is for finding the sizes. Leave it out, and give both sizes.")
            require(min(self.sizes) >= 1, "Each class needs at least one row.")
            require(sum(self.sizes) <= MOST_ROWS["binary"], f"Power is found for up to {MOST_ROWS['binary']:,} rows.")

    @property
    def effect(self) -> float | None:
        return self.ess if self.sensitivities is None else sum(self.sensitivities) - 100

    @property
    def level(self) -> float:
        return sidak_level(self.alpha, self.tests)

    @property
    def sought(self) -> Literal["power", "sizes", "ess"]:
        return "ess" if self.effect is None else "sizes" if self.sizes is None else "power"


class Design(Struct, frozen=True):
    sizes: Sizes
    ess: float
    power: float


class Power(Struct, frozen=True, kw_only=True):
    """The answer for each kind of attribute. It is None if it lies past MOST_ROWS, or no ESS is large enough."""

    question: Question
    binary: Design | None
    ordered: Design | None


def solve(question: Question) -> Power:
    found = Power(question=question, binary=_design("binary", question), ordered=_design("ordered", question))
    if found.binary is None and question.sought == "sizes":
        raise UserError(f"That needs more than {MOST_ROWS['binary']:,} rows.", "Look for a larger ESS.")
    return found


def curve(kind: Kind, question: Question, design: Design) -> list[Design]:
    """The power of that ESS in smaller and larger samples of the same proportions."""
    scales = (2 * point / _CURVE_POINTS for point in range(1, _CURVE_POINTS + 1))
    scaled = sorted({(math.ceil(design.sizes[0] * scale), math.ceil(design.sizes[1] * scale)) for scale in scales})
    return [_at(kind, question, sizes, design.ess) for sizes in scaled if sum(sizes) <= MOST_ROWS[kind]]


def _design(kind: Kind, question: Question) -> Design | None:
    at, wanted = partial(_at, kind, question), question.power or DEFAULT_POWER
    if question.sizes is None:
        return _smallest_sample(kind, question, wanted)
    if sum(question.sizes) > MOST_ROWS[kind]:
        return None
    if question.effect is not None:
        return at(question.sizes, question.effect)
    sizes, tenths = question.sizes, range(1, 1001)
    place = bisect_left(tenths, True, key=lambda tenth: at(sizes, tenth / 10).power >= wanted)
    return at(sizes, tenths[place] / 10) if place < len(tenths) else None


def _at(kind: Kind, question: Question, sizes: Sizes, ess: float) -> Design:
    test = Test(question.level, question.directional)
    if kind == "ordered":
        return Design(sizes, ess, ordered_power(sizes, ess / 100, test))
    first, second = question.sensitivities or (50 + ess / 2, 50 + ess / 2)
    return Design(sizes, ess, binary_power(sizes, (first / 100, second / 100), test))


def _smallest_sample(kind: Kind, question: Question, wanted: float) -> Design | None:
    """The search is over the size of the smaller class."""
    ess, skew = question.effect or 0, max(question.ratio, 1 / question.ratio)

    @cache
    def design(smaller: int) -> Design:
        larger = math.ceil(smaller * skew - 1e-9)
        return _at(kind, question, (smaller, larger) if question.ratio >= 1 else (larger, smaller), ess)

    quantile = NormalDist().inv_cdf
    spreads = quantile(wanted) - quantile(question.level / (2 - question.directional))
    guess = math.ceil((1 + 1 / skew) * (50 * spreads / ess) ** 2)
    smaller = _first_enough(lambda n: design(n).power >= wanted, guess, int(MOST_ROWS[kind] / (1 + skew)))
    return None if smaller is None else design(smaller)


def _first_enough(enough: Callable[[int], bool], guess: int, most: int) -> int | None:
    low, high = 0, min(max(guess, 1), most)
    while not enough(high):
        if high == most:
            return None
        low, high = high, min(high + high // 3 + 1, most)
    found = low + 1 + bisect_left(range(low + 1, high), True, key=enough)
    # The power of an exact test rises like the teeth of a saw, so a smaller sample may be enough too.
    # The teeth matter, and are cheap to search, only where samples are small.
    nearby = range(max(found - found // 4 - 2, 1), found) if found <= 400 else ()
    return next(filter(enough, nearby), found)
