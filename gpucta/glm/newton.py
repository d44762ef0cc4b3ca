"""Newton's method."""

import numpy as np

from gpucta.errors import UserError
from gpucta.glm.cells import Cells
from gpucta.glm.design import Design, Rows, predictors, products
from gpucta.glm.families import Expansion, Family
from gpucta_kernels.arrays import Flags, Floats
from gpucta_kernels.cpu.cholesky import solve

TOLERANCE = 1e-8  # In log-likelihood.
ROUNDING = 1e-14  # Of a log-likelihood, for each unit of it and each observation.
MOST_STEPS = 500
_ROUGH_TOLERANCE = 2e-5
_FIRST_REACH = 30.0
_LONG_STRIDE = 6.0


def maximise(
    design: Design,
    cells: Cells,
    family: Family,
    start: Floats,
    fixed: Flags,
    penalty: Floats | None = None,
    rough: bool = False,
) -> tuple[float, Floats]:
    """The greatest log-likelihood less b'Pb / 2, and coefficients b that reach it. `fixed` ones keep their start.

    Under separation no finite b reaches the greatest value, but these come within the tolerance of it.
    `rough` asks only for an exact log-likelihood, which is known a step before the coefficients are.
    """
    coefficients = start
    height, step, curvature = _expansion(design, cells, family, coefficients, penalty)
    slack = ROUNDING * (abs(height) + float(cells.n.sum()))
    # With no count of 0 there is no separation, and a last step wins almost exactly what it promises.
    enough = (_ROUGH_TOLERANCE if rough and cells.y.all() else TOLERANCE) + slack / 10
    earlier, reach = np.inf, _FIRST_REACH
    for _ in range(MOST_STEPS):
        gain = solve(curvature, step, fixed, False)
        step = step.reshape(start.shape)
        if gain < enough:
            return height + gain / 2, coefficients + step
        # On the way to infinity each step wins only 1 - 1/e of what is left, so it pays to go further.
        stride = _LONG_STRIDE if gain < 0.5 and 0.3 < gain / earlier < 0.42 else 1.0
        if gain > 1:  # Far from the top, a step may leap to where the curvature says nothing.
            stride = min(stride, reach / np.abs(step).max())
            reach *= 1.5
        while True:
            trial = coefficients + stride * step
            expansion = _expansion(design, cells, family, trial, penalty)
            if expansion[0] >= height - slack or stride < 1e-30:
                break
            stride = min(stride / 3, 1.0)
        coefficients, earlier = trial, gain if stride == 1 else np.inf
        height, step, curvature = expansion
    raise UserError(
        "A model's fit did not converge.", "Bin any linear factor that has extreme values, or lower the largest order."
    )


def _expansion(design: Design, cells: Cells, family: Family, coefficients: Floats, penalty: Floats | None) -> Expansion:
    def of_block(rows: Rows, block: slice) -> Expansion:
        height, residuals, weights = family.expand(predictors(rows, coefficients), cells.y[:, block], cells.n[block])
        return height, *products(rows, design.size, residuals, weights)

    parts = iter(design.each(of_block))
    height, slope, curvature = next(parts)
    for part in parts:
        height += part[0]
        slope += part[1]
        curvature += part[2]
    if penalty is not None:
        pull = penalty @ coefficients.ravel()
        return height - float(pull @ coefficients.ravel()) / 2, slope - pull, curvature + penalty
    return height, slope, curvature
