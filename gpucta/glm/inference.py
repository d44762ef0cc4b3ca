"""The fit statistics and the table of coefficients of the chosen model."""

import math
from itertools import product

import numpy as np

from gpucta.glm.cells import Cells
from gpucta.glm.design import Design
from gpucta.glm.estimates import Estimates, unstandardising
from gpucta.glm.factors import names_of
from gpucta.glm.families import Z_95, wald_p
from gpucta.glm.model import GLMModel
from gpucta.glm.observations import Observations
from gpucta.glm.result import Coefficient, Statistics
from gpucta.glm.scoring import Board, Entry
from gpucta.glm.terms import closure, factors_of, span


def separated_counts(observations: Observations, entry: Entry, estimates: Estimates) -> int:
    """How many counts of the yardstick's units are fitted as exactly 0."""
    if not estimates.rank_lost:
        return 0
    units = observations.units
    each = units.n if observations.yardstick.unit == "row" else np.ones(len(units))
    merged = Cells(units.points, units.y, each).collapsed(factors_of(span(entry.model))).n
    return int(estimates.vanished.sum(axis=0) @ merged)


def fit_statistics(
    board: Board, observations: Observations, entry: Entry, estimates: Estimates, separated: int
) -> Statistics:
    from scipy.special import chdtrc

    null_model, yardstick, units = closure([]), board.yardstick, observations.units
    chosen, null = board.candidate(entry.model, entry.fit), board.candidate(null_model, board.fitter.fit(null_model))
    adjusted_df = max(chosen.df - separated + estimates.rank_lost, 0)
    testable = adjusted_df and (yardstick.unit == "cell" or not observations.outcome.classes)
    aic, aicc, bic = (float(board.criterion(name, *entry.fit)) for name in ("aic", "aicc", "bic"))
    return Statistics(
        n=chosen.n,
        unit=yardstick.unit,
        log_likelihood=chosen.log_likelihood,
        parameters=chosen.parameters,
        adjusted_df=adjusted_df,
        p=float(chdtrc(adjusted_df, chosen.deviance)) if testable else None,
        thin=float(units.y.sum()) < 5 * len(units.y) * (len(units) if yardstick.unit == "cell" else chosen.n),
        pearson=_pearson(board, units, estimates),
        null_deviance=null.deviance,
        null_df=null.df,
        aic=aic,
        aicc=aicc if math.isfinite(aicc) else None,
        bic=bic,
    )


def _pearson(board: Board, units: Cells, estimates: Estimates) -> float:
    fitter = board.fitter
    eta = Design(estimates.layout, units.points, fitter.threads).predictors(estimates.likeliest)
    expected = np.maximum(units.n * fitter.family.mean(eta), 1e-200)
    return float(((units.y - expected) ** 2 / expected).sum())


def coefficient_table(model: GLMModel, estimates: Estimates) -> tuple[Coefficient, ...]:
    layout, factors = estimates.layout, model.factors
    columns = [
        (names_of(factors, chosen), levels)
        for chosen in map(factors_of, layout.terms)
        for levels in product(*((None,) if factors[f].line else factors[f].labels[1:] for f in chosen))
    ]
    recoding = unstandardising(layout, factors)
    table = []
    for k, row in enumerate(estimates.coefficients):
        own = slice(k * layout.size, (k + 1) * layout.size)
        covariance, free = estimates.covariance[own, own], estimates.undetermined[own]
        variances, scales = covariance.diagonal(), 1.0
        if recoding is not None:
            row, variances = recoding @ row, (recoding @ covariance * recoding).sum(axis=1)
            free, scales = recoding @ free, np.abs(recoding).max(axis=1)
        estimable = np.abs(free).sum(axis=1) < 1e-7 * scales
        figures = zip(columns, row.tolist(), np.sqrt(np.abs(variances)).tolist(), estimable.tolist(), strict=True)
        for (term, levels), value, se, known in figures:
            ratio, low, high = (_ratio(value + side * Z_95 * se, model) for side in (0, -1, 1))
            table.append(
                Coefficient(
                    term=term,
                    levels=levels,
                    of_class=model.classes[k + 1] if model.classes else None,
                    estimate=value,
                    se=se,
                    p=wald_p(value, se) if known else None,
                    ratio=ratio,
                    ratio_low=low,
                    ratio_high=high,
                    estimable=known,
                )
            )
    return tuple(table)


def _ratio(effect: float, model: GLMModel) -> float | None:
    return None if model.family == "probit" or effect > 700 else math.exp(effect)
