"""The whole job: from data to the chosen model and what it means."""

from collections.abc import Sequence

from gpucta.data.dataset import Dataset
from gpucta.data.selection import Selection
from gpucta.errors import UserError
from gpucta.glm.cells import Cells
from gpucta.glm.choosing import choose, make_space
from gpucta.glm.effects import Effects
from gpucta.glm.estimates import Estimates, estimate
from gpucta.glm.factors import MAX_TABLE_CELLS, Factor, listable_size, table_size
from gpucta.glm.families import family_of
from gpucta.glm.fitter import Fitter
from gpucta.glm.inference import coefficient_table, fit_statistics, separated_counts
from gpucta.glm.model import GLMModel
from gpucta.glm.naming import find_factor
from gpucta.glm.observations import Observations, observe
from gpucta.glm.options import Options, listed
from gpucta.glm.predictor import Predictor
from gpucta.glm.result import Counts, GLMResult
from gpucta.glm.scoring import Board
from gpucta.glm.simpson import find_reversals
from gpucta.glm.sparsity import advise, describe_sparsity
from gpucta.glm.terms import Model, factors_of, generators
from gpucta.runtime import Runtime

MOST_KEPT_COUNTS = 200_000


def analyse(
    dataset: Dataset, selection: Selection, options: Options, runtime: Runtime, lists_cells: bool = False
) -> GLMResult:
    """The selection chooses the factors and rows. Its target is not used.

    With `lists_cells`, a table too large to list is refused before the search.
    """
    notes: list[str] = []
    observations = observe(dataset, selection, options, notes.append)
    if lists_cells:
        listable_size(observations.cells.points.factors)
    outcome = observations.outcome
    fitter = Fitter(observations.cells, family_of(outcome.family, len(outcome.classes)), runtime.threads)
    curves = None if options.curves is None else [_curve(names, fitter.factors) for names in options.curves]
    board = Board(fitter, observations.yardstick, options.score)
    entry, search = choose(board, make_space(board, options), options, runtime.progress)
    with runtime.progress.task("Describing the model", None):
        estimates = estimate(fitter, entry.model)
        model = _model(observations, entry.model, estimates, options.is_loglinear)
        effects = Effects(fitter, Predictor(model, runtime.threads))
        ranking = effects.ranking()
        if curves is None:
            curves = effects.usual_curves([f for f, _ in ranking])
        separated = separated_counts(observations, entry, estimates)
        sparsity = describe_sparsity(fitter, model, estimates, board.yardstick.observations, separated)
        chosen = search.best[0].candidate
        return GLMResult(
            terms=chosen.terms,
            deviance=chosen.deviance,
            df=chosen.df,
            statistics=fit_statistics(board, observations, entry, estimates, separated),
            search=search,
            coefficients=coefficient_table(model, estimates),
            ranking=tuple(influence for _, influence in ranking),
            reversals=find_reversals(fitter, model),
            curves=tuple(curve for factors in curves for curve in effects.curves(factors)),
            sparsity=sparsity,
            advice=advise(fitter, model, effects, ranking, sparsity.events_per_cell),
            notes=tuple(notes),
            model=model,
            counts=_counts(observations.cells),
        )


def _curve(names: str | Sequence[str], factors: Sequence[Factor]) -> tuple[int, ...]:
    chosen = tuple(find_factor(name, [factor.name for factor in factors]) for name in listed(names))
    if len(chosen) not in (1, 2) or len(set(chosen)) < len(chosen):
        raise UserError("A curve is along one factor, and may be by one other.")
    return chosen


def _model(observations: Observations, terms: Model, estimates: Estimates, loglinear: bool) -> GLMModel:
    outcome, aliased = observations.outcome, estimates.aliased.any()
    return GLMModel(
        family=outcome.family,
        loglinear=loglinear,
        outcome=outcome.name,
        classes=outcome.classes,
        factors=observations.cells.points.factors,
        generators=tuple(factors_of(term) for term in generators(terms) if term),
        impossible=observations.impossible,
        method="posterior mode"
        if estimates.rank_lost
        else "likelihood with a prior for aliases"
        if aliased
        else "likelihood",
        coefficients=tuple(estimates.coefficients.ravel().tolist()),
        covariance=tuple(tuple(row[: i + 1].tolist()) for i, row in enumerate(estimates.covariance)),
    )


def _counts(cells: Cells) -> Counts | None:
    factors = cells.points.factors
    if table_size(factors) > MAX_TABLE_CELLS:
        return None
    cells = cells.binned()
    if len(cells) > MOST_KEPT_COUNTS:
        return None
    places = cells.points.places(range(len(factors)))
    return Counts(tuple(places.tolist()), tuple(map(tuple, cells.y.tolist())), tuple(cells.n.tolist()))
