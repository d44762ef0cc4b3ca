"""Lists of variables, with their TO ranges."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gpucta.errors import UserError
from gpucta.program.statements import Word, Words

MOST_VARIABLES = 200_000

_DIGITS = "0123456789"


@dataclass(frozen=True)
class Range:
    """Such as V1 TO V20. It is spelled out only when it is used."""

    stem: str
    numbers: range
    digits: int  # V01 TO V20 keeps its zeros.
    line: int

    def __iter__(self) -> Iterator[Word]:
        return (Word(f"{self.stem}{number:0{self.digits}}", self.line) for number in self.numbers)


@dataclass(frozen=True)
class Variables:
    parts: tuple[Word | Range, ...] = ()

    def __iter__(self) -> Iterator[Word]:
        for part in self.parts:
            yield from part if isinstance(part, Range) else [part]

    def __len__(self) -> int:
        return sum(len(part.numbers) if isinstance(part, Range) else 1 for part in self.parts)

    def __add__(self, other: "Variables") -> "Variables":
        return _limited(self.parts + other.parts)

    def names_one(self, key: str) -> bool:
        """Whether a variable is spelled as this keyword is."""
        return any(isinstance(part, Word) and part.text.upper() == key for part in self.parts)


def take_variables(words: Words, declared: Variables) -> Variables:
    """Take names, up to the end or a parenthesis. Between two names TO makes a range, unless it is `declared`."""
    parts: list[Word | Range] = []
    to_is_name = declared.names_one("TO")
    while not parts or (words and words.peek().key != "("):
        first, last = words.value("a variable"), words.peek(1)
        if words.peek().key == "TO" and len(words) > 1 and not last.is_sign:
            span = _range(first, last)
            if span is None and not to_is_name:
                cure = "Its ends must differ only in a last number, which ascends, as in V1 TO V10."
                raise UserError(f"{first.text} TO {last.text} is not a range.", cure, line=first.line)
            if span is not None:
                words.accept("TO")
                words.value()
            parts.append(span or first)
        else:
            parts.append(first)
        words.accept(",")
    return _limited(tuple(parts))


def _range(first: Word, last: Word) -> Range | None:
    stem, last_stem = first.text.rstrip(_DIGITS), last.text.rstrip(_DIGITS)
    low, high = first.text[len(stem) :], last.text[len(last_stem) :]
    if stem.upper() != last_stem.upper() or not stem or not re.fullmatch(r"\d{1,15} \d{1,15}", f"{low} {high}"):
        return None
    numbers = range(int(low), int(high) + 1)
    return Range(stem, numbers, len(low), first.line) if numbers else None


def _limited(parts: tuple[Word | Range, ...]) -> Variables:
    variables = Variables(parts)
    if len(variables) > MOST_VARIABLES:
        raise UserError(f"This list has {len(variables):,} variables.", f"The limit is {MOST_VARIABLES:,}.")
    return variables
