"""Which search runs, and its account of itself."""

import math

from gpucta.errors import UserError
from gpucta.glm.factors import names_of
from gpucta.glm.naming import find_terms
from gpucta.glm.options import MAX_ORDER, MAX_PARAMETERS, Options
from gpucta.glm.result import Ranked, Search
from gpucta.glm.scoring import Board, Entry
from gpucta.glm.search import AFFORDABLE, Stepwise, bounded_search, effort, plain_search
from gpucta.glm.terms import Model, Space, closure, factors_of, generators
from gpucta.runtime import Progress

MOST_MODELS = 200_000  # For an exhaustive search that is asked for.
MOST_MODELS_UNASKED = 10_000


def make_space(board: Board, options: Options) -> Space:
    factors = board.fitter.factors
    names = [factor.name for factor in factors]
    forced = find_terms(options.force if options.model is None else options.model, names)
    if any(term.bit_count() > MAX_ORDER for term in forced):
        raise _too_large()
    barred = tuple(find_terms(options.bar, names))
    space = Space(
        len(factors), closure(forced), barred, 0 if options.model is not None else options.max_order or len(factors)
    )
    if clashes := [bar for bar in barred if bar in space.forced]:
        term = "*".join(names_of(factors, factors_of(clashes[0]))) or "The intercept"
        raise UserError(f"{term} is barred, but every model must have it.", "A forced term brings its lower terms.")
    if not board.admits(space.main_effects()):
        raise _too_large()
    return space


def choose(board: Board, space: Space, options: Options, progress: Progress) -> tuple[Entry, Search]:
    models = _listed_models(board, space, options)
    path: list[Model] = []
    bounded = options.search != "plain" and not callable(options.score) and options.model is None
    with progress.task("Fitting models", len(models) if models and not bounded else None) as board.advance:
        if models is None:
            path = Stepwise(board, space, options.beam).run()
        elif bounded:
            bounded_search(board, space, models, options.keep)
        else:
            plain_search(board, models)
    best = board.best(options.keep)
    if math.isinf(best[0].score) and len(board.entries) > 1:
        raise UserError("No model has a finite score.", "With so few observations, choose the score aic.")
    factors = board.fitter.factors
    return best[0], Search(
        method="given" if options.model is not None else "stepwise" if path else "exhaustive" if bounded else "plain",
        score="custom" if callable(options.score) else options.score,
        models=len(models) if models else None,
        fitted=len(board.entries),
        too_large=len(board.too_large),
        beam=options.beam if path else None,
        forced=tuple(names_of(factors, factors_of(term)) for term in generators(space.forced) if term),
        barred=tuple(names_of(factors, factors_of(term)) for term in space.barred),
        max_order=options.max_order,
        best=_weighed(board, best),
        path=tuple(_ranked(board, board.entries[model]) for model in path),
    )


def _listed_models(board: Board, space: Space, options: Options) -> list[Model] | None:
    """Every model, if the search is to be exhaustive."""
    if options.search == "stepwise":
        return None
    if options.search == "auto":
        models = space.models(MOST_MODELS_UNASKED) or []
        sizes = map(board.fitter.parameters, models)
        cost = sum(effort(board, model) for model, size in zip(models, sizes, strict=True) if size <= MAX_PARAMETERS)
        return models if len(models) == 1 or 0 < cost <= AFFORDABLE else None
    if every := space.models(MOST_MODELS):
        return every
    problem = f"There are more than {MOST_MODELS:,} models, which is too many to try."
    raise UserError(problem, "Search stepwise, lower the largest order, or force or bar some terms.")


def _weighed(board: Board, best: list[Entry]) -> tuple[Ranked, ...]:
    """A model that only adds aliased terms to a better one is the same fit, and would count twice."""
    distinct = [
        entry
        for place, entry in enumerate(best)
        if (place == 0 or math.isfinite(entry.score))
        and not any(other.model < entry.model and other.fit.rank == entry.fit.rank for other in best[:place])
    ]
    weights = [1.0, *(math.exp((best[0].score - entry.score) / 2) for entry in distinct[1:])]
    return tuple(_ranked(board, entry, weight / sum(weights)) for entry, weight in zip(distinct, weights, strict=True))


def _ranked(board: Board, entry: Entry, weight: float | None = None) -> Ranked:
    return Ranked(board.candidate(entry.model, entry.fit), entry.score if math.isfinite(entry.score) else None, weight)


def _too_large() -> UserError:
    problem = f"The main effects and given terms have more than {MAX_PARAMETERS:,} parameters, the limit of a model."
    return UserError(problem, "Merge levels, leave out factors, or give terms of lower order.")
