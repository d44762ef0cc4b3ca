"""How many groupings of an attribute's categories a p-value has to allow for."""

import math
from functools import lru_cache
from typing import Literal, get_args

import numpy as np

from gpucta.tree.settings import Bonferroni
from gpucta_kernels.arrays import Floats, Ints

Scale = Literal["nominal", "ordinal", "floating"]


def log_multipliers(adjustment: Bonferroni, scales: Ints, categories: Ints, groups: Ints) -> Floats:
    """For many attributes at once. A scale is given by its place in `Scale`."""
    shapes = (scales << 32 | categories << 16 | groups).tolist()
    logs = {shape: _log_multiplier(adjustment, shape) for shape in set(shapes)}
    return np.array([logs[shape] for shape in shapes])


@lru_cache(maxsize=4096)
def _log_multiplier(adjustment: Bonferroni, shape: int) -> float:
    return math.log(multiplier(adjustment, get_args(Scale)[shape >> 32], shape >> 16 & 0xFFFF, shape & 0xFFFF))


def multiplier(adjustment: Bonferroni, scale: Scale, categories: int, groups: int) -> int:
    """Kass counts the ways to make that many groups. Biggs counts the pairs that merging to the end looks at."""
    if adjustment == "none" or groups < 2 or categories < 3:
        return 1
    if adjustment == "biggs":
        return math.comb(categories + 1, 3) if scale == "nominal" else math.comb(categories, 2)
    if scale == "ordinal":
        return math.comb(categories - 1, groups - 1)
    if scale == "floating":
        return math.comb(categories - 2, groups - 2) + groups * math.comb(categories - 2, groups - 1)
    onto = sum((-1) ** k * math.comb(groups, k) * (groups - k) ** categories for k in range(groups))
    return onto // math.factorial(groups)
