"""The split of one attribute that agrees best with a node's own split: its surrogate.

Each row has a vote: its weight if the node's split sends it to the first branch, minus its weight if to
the second, and 0 if the split cannot place it.
"""

from numpy import int32

from gpucta_kernels.arrays import Codes, Floats, Words
from gpucta_kernels.compiling import shared
from gpucta_kernels.orders import is_fresh, row_of

NO_SIDE = 2
_LEAST_VOTERS = 2  # A cut that sets one row apart only fits that row.


@shared
def agreeing_cut(order: Words, votes: Floats, slack: float) -> tuple[float, int, bool]:
    """The weight that agrees, the entries before the cut, and whether they go to the second branch."""
    first, voters = 0, 0
    while voters < _LEAST_VOTERS and first < len(order):
        voters += votes[row_of(order[first])] != 0
        first += 1
    last, voters = len(order), 0
    while voters < _LEAST_VOTERS and last > 0:
        last -= 1
        voters += votes[row_of(order[last])] != 0

    lead = cast = 0.0
    high, low, high_at, low_at = -1e300, 1e300, 0, 0
    for i in range(len(order)):
        if (lead > high + slack or lead < low - slack) and is_fresh(order[i]) and first <= i <= last:
            if lead > high + slack:
                high, high_at = lead, i
            if lead < low - slack:
                low, low_at = lead, i
        vote = votes[row_of(order[i])]
        lead += vote
        cast += abs(vote)
    if high_at == 0:
        return 0.0, 0, False
    along, against = (cast - lead) / 2 + high, (cast + lead) / 2 - low
    if against > along + slack or (against >= along - slack and low_at < high_at):
        return against, low_at, True
    return along, high_at, False


@shared
def agreeing_subset(order: Words, votes: Floats, slack: float, majority: int, ways: Codes) -> tuple[float, int]:
    """The weight that agrees, and the number of categories. Each goes with its own majority, or else the node's."""
    agreeing, count, i = 0.0, 0, 0
    while i < len(order):
        start, lead, cast = i, 0.0, 0.0
        while i < len(order) and (i == start or not is_fresh(order[i])):
            vote = votes[row_of(order[i])]
            lead += vote
            cast += abs(vote)
            i += 1
        side = NO_SIDE if cast == 0 else majority if abs(lead) <= slack else int(lead < 0)
        ways[count] = int32(row_of(order[start])) << 2 | side
        agreeing += (cast + abs(lead)) / 2
        count += 1
    return agreeing, count
