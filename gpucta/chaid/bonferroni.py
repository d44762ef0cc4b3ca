"""How many groupings of an attribute's categories a p-value has to allow for."""

import math
from functools import lru_cache
from typing import Literal

from gpucta.tree.settings import Bonferroni

Scale = Literal["nominal", "ordinal", "floating"]


@lru_cache(maxsize=4096)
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
