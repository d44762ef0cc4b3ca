"""From the names that a user types to factors, levels and terms."""

import re
from collections.abc import Sequence

from gpucta.data.dataset import listing
from gpucta.data.words import match_labels
from gpucta.errors import UserError
from gpucta.glm.options import Terms, listed
from gpucta.glm.terms import term_of
from gpucta.settings import Label


def find_factor(name: str, names: Sequence[str]) -> int:
    alike = [f for f, known in enumerate(names) if known.casefold() == str(name).strip().casefold()]
    if name not in names and len(alike) != 1:
        raise UserError(f"There is no factor {name!r}.", f"The factors are {listing(names)}.")
    return names.index(name) if name in names else alike[0]


def find_levels(wanted: Sequence[Label], levels: Sequence[Label], owner: str) -> list[int]:
    found = []
    for label, place in zip(wanted, match_labels(wanted, levels), strict=True):
        if place is None:
            raise UserError(f"{owner} has no level {label!r}.", f"Its levels are {listing(levels)}.")
        found.append(place)
    return found


def find_terms(terms: Terms, names: Sequence[str]) -> list[int]:
    """In text, + parts terms and * or : parts factors, except within the name of a factor. 1 is the intercept."""
    found: list[int] = []
    for item in [terms] if isinstance(terms, str) else terms:
        for factors in _parsed(item, names) if isinstance(item, str) else [listed(item)]:
            found.append(term_of(find_factor(name, names) for name in factors))
    return found


def _parsed(text: str, names: Sequence[str]) -> list[list[str]]:
    known = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    terms: list[list[str]] = [[]]
    for name, joint in re.findall(rf"\s*({known}|[^+*:]*?)\s*([+*:]|$)", text)[:-1]:
        if name != "1" or name in names:
            terms[-1].append(name)
        if joint == "+":
            terms.append([])
    if not text.strip() or (text.rstrip()[-1] in "+*:" and not text.rstrip().endswith(tuple(names))):
        raise UserError(f"{text!r} is not a list of terms.", 'Write one such as "a*b + c".')
    return terms
