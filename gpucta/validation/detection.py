"""The exact chance that the permutation test of one attribute finds an effect of a given size."""

import math
from bisect import bisect_left
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpucta.oda.two_class import LEVEL_SLACK
from gpucta_kernels.arrays import Array, Floats
from gpucta_kernels.cpu.power import crossing_chance

_SPREADS = 9  # Standard deviations, beyond which there is no mass to speak of.


class Test(NamedTuple):
    level: float
    directional: bool


def binary_power(sizes: tuple[int, int], sensitivities: tuple[float, float], test: Test) -> float:
    """For an attribute of two values, whose rule gets these shares of the two classes right.

    Each row of the grid is one count of the first value; given that, a permuted table is hypergeometric.
    """
    first, second = sizes
    chances = sensitivities[0], 1 - sensitivities[1]
    log_factorials = np.array([math.lgamma(n + 1) for n in range(first + second + 1)])
    totals = _likely(
        first * chances[0] + second * chances[1], sum(n * p * (1 - p) for n, p in zip(sizes, chances, strict=True))
    )
    totals = totals[(totals >= 0) & (totals <= first + second), None]
    centres = totals * first // (first + second)
    # The window holds a permuted count. The tables beyond it are all significant, or all the wrong way.
    own = centres + _likely(0, first * second / (first + second) / 4)
    ways = _log_ways(log_factorials, first, own) + _log_ways(log_factorials, second, totals - own)
    null = np.exp(ways - _log_ways(log_factorials, first + second, totals))
    gains = own * second - (totals - own) * first
    accepted = _tail(null, gains if test.directional else np.abs(gains)) > test.level * LEVEL_SLACK
    log_chances = _log_chance(first, own, chances[0]) + _log_chance(second, totals - own, chances[1])
    possible = np.isfinite(ways)
    return max(1 - float(np.exp(ways[accepted & possible] + log_chances[accepted & possible]).sum()), 0.0)


def ordered_power(sizes: tuple[int, int], ess: float, test: Test) -> float:
    """For a continuous attribute whose best cut has this ESS, as a share, when one class's hazard is a multiple
    of the other's. Either class may have the higher hazard, and the lower of the two powers is given."""
    bound, hazard = _critical_bound(sizes, test), _hazard_ratio(ess)
    return min(crossing_chance(*pair, bound, hazard, not test.directional) for pair in {sizes, sizes[::-1]})


@lru_cache(maxsize=1024)
def _critical_bound(sizes: tuple[int, int], test: Test) -> int:
    """The least significant ESS, times both sizes."""
    first, second = sizes

    def significant(bound: int) -> bool:
        return crossing_chance(first, second, bound, 1.0, not test.directional) <= test.level * LEVEL_SLACK

    grain = math.gcd(first, second)
    # The limiting distribution puts the bound within about one step of a path, which spares most of the search.
    guess = math.sqrt(-math.log(test.level / (2 - test.directional)) * first * second * (first + second) / 2)
    near = range(max(int(guess - 2 * max(sizes)) // grain, 1) * grain, int(guess + 2 * max(sizes)), grain)
    if significant(near[0]) or not significant(near[-1]):
        near = range(grain, first * second + 2 * grain, grain)
    return near[bisect_left(near, True, key=significant)]


def _hazard_ratio(ess: float) -> float:
    """The h for which the largest gap between the survival curves s and s ** h is `ess`."""
    low, high = 0.0, 40.0
    for _ in range(60):
        hazard = math.exp(middle := (low + high) / 2)
        low, high = (middle, high) if (1 - 1 / hazard) * math.exp(-middle / math.expm1(middle)) < ess else (low, middle)
    return math.exp(high)


def _likely(mean: float, variance: float) -> Array:
    reach = _SPREADS * (math.sqrt(variance) + 2)
    return np.arange(math.floor(mean - reach), math.ceil(mean + reach) + 1)


def _log_ways(log_factorials: Floats, n: int, chosen: Array) -> Floats:
    inside = np.clip(chosen, 0, n)
    return np.where(inside == chosen, log_factorials[n] - log_factorials[inside] - log_factorials[n - inside], -np.inf)


def _log_chance(n: int, hits: Array, chance: float) -> Floats:
    tiny = np.finfo(float).tiny  # So that no hits at a chance of 0 count as certain.
    return hits * math.log(max(chance, tiny)) + (n - hits) * math.log(max(1 - chance, tiny))


def _tail(null: Floats, statistics: Array) -> Floats:
    """In each row, the mass of the statistics that are at least as large as each one. At most two are equal."""
    order = np.argsort(-statistics, axis=1, kind="stable")
    ranked, tails = np.take_along_axis(statistics, order, 1), np.cumsum(np.take_along_axis(null, order, 1), axis=1)
    tails[:, :-1] = np.where(ranked[:, :-1] == ranked[:, 1:], tails[:, 1:], tails[:, :-1])
    np.put_along_axis(found := np.empty_like(tails), order, tails, 1)
    return found
