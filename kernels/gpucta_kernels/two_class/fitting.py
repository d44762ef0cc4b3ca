"""One (node, attribute) pair of a frontier: the task that a CPU loop or a CUDA thread takes."""

from numpy import uint32

from gpucta_kernels.arrays import Array, Codes, Floats, Words
from gpucta_kernels.compiling import shared
from gpucta_kernels.orders import row_of
from gpucta_kernels.two_class.categorical import fit_categorical
from gpucta_kernels.two_class.criterion import (
    FIELDS,
    LEFT_CLASS,
    ROWS,
    SCALE,
    TIE,
    VALUES,
    WEIGHT,
    balanced,
    class_totals,
)
from gpucta_kernels.two_class.ordered import fit_ordered

# (priors, admitted classes on the left, whether to leave one out)
Options = tuple[int, int, int]


@shared
def fit_pair(
    order: Words,
    rows: Codes,
    weights: Floats,
    values: Floats,
    categorical: bool,
    options: Options,
    scratch: Floats,
    fit: Floats,
    outcomes: Array,
) -> None:
    """Fit one order. `rows` and `weights` follow the node's numbering, and `values` the sample's.

    `scratch` has a row for each entry. `outcomes` is empty, or takes what becomes of each entry.
    """
    priors, admitted, loo = options
    distinct, ones, weight0, weight1, heaviest = class_totals(order, weights)
    balance = balanced(priors, float(len(order) - ones), float(ones), weight0, weight1)
    for field in range(FIELDS):
        fit[field] = 0.0
    fit[LEFT_CLASS], fit[VALUES] = -1, distinct
    fit[SCALE], fit[SCALE + 1], fit[ROWS], fit[ROWS + 1], fit[WEIGHT], fit[WEIGHT + 1] = balance
    if distinct < 2 or ones == 0 or ones == len(order):
        return
    terms = priors, admitted, TIE if len(weights) else 0.0, balance
    if categorical:
        fit_categorical(order, weights, terms, loo > 0, scratch, fit, outcomes)
    else:
        fit_ordered(order, weights, terms, heaviest, loo > 0, values, rows, scratch, fit, outcomes)


@shared
def copy_out(order: Words, rows: Codes, copy: Words) -> None:
    """Copy an order, with the sample's row numbers in place of the node's."""
    for i in range(len(order)):
        copy[i] = uint32(rows[row_of(order[i])]) << uint32(2) | (order[i] & uint32(3))
