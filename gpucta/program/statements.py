"""The syntax of a program: statements that end in a semicolon, and the words in them.

    program   = {comment | statement | "DATA;" values "END;"}
    comment   = "*", up to a semicolon or the end of its line
    statement = command {word | "quoted text" | comparison | "," | "(" | ")"} ";"

No word is reserved, so only a command itself can say what its words mean.
"""

import math
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from gpucta.data.words import PLAIN_NUMBER
from gpucta.errors import UserError

COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")

_GAP = re.compile(r"(?:[\s;\x1a]++|\*[^;\n]*+)*+")
_STATEMENT = re.compile(r'(?:[^;"]++|"[^"\n]*+"|")*+')
_END_OF_DATA = re.compile(r"(?<![^\s,;])END(?:[ \t]++DATA)?\s*+;", re.IGNORECASE)
_WORD = re.compile(r"""["“](?P<quoted>[^"“”\n]*+)["”]|<[ \t]*+>|[<>]=?|[=,()]|[^\s<>=,()]++""")


@dataclass(frozen=True)
class Word:
    text: str
    line: int
    quoted: bool = False

    @property
    def key(self) -> str:
        """What it is compared with keywords by. A quoted word is never one."""
        return "" if self.quoted else self.text.upper()

    @property
    def is_sign(self) -> bool:
        return self.key in (*COMPARISONS, ",", "(", ")")

    @property
    def is_number(self) -> bool:
        return PLAIN_NUMBER.fullmatch(self.key) is not None


@dataclass(frozen=True)
class InlineData:
    text: str
    line: int


@dataclass(frozen=True)
class Statement:
    text: str
    line: int
    ended: bool = True  # By a semicolon.
    data: InlineData | None = None  # What follows DATA.

    def words(self) -> Iterator[Word]:
        for line, text in enumerate(self.text.split("\n"), self.line):
            for found in _WORD.finditer(text):
                quoted = found["quoted"]
                yield Word("".join(found[0].split()), line) if quoted is None else Word(quoted, line, quoted=True)

    @property
    def rest(self) -> str:
        """All that follows the command, as it was written."""
        command = _WORD.match(self.text)
        return self.text[command.end() if command else 0 :].strip()


def split_statements(text: str) -> Iterator[Statement]:
    at, line = 0, 1

    def advance(to: int) -> str:
        nonlocal at, line
        passed, at = text[at:to], to
        line += passed.count("\n")
        return passed

    def take(pattern: re.Pattern[str]) -> str:
        found = pattern.match(text, at)
        return advance(found.end() if found else at)

    while take(_GAP) or at < len(text):
        if at == len(text):
            return
        first_line, written = line, take(_STATEMENT).rstrip()
        ended, data = at < len(text), None
        if ended and written.upper() == "DATA":
            if not (end := _END_OF_DATA.search(text, at)):
                raise UserError("The data have no end.", "Put END; after the last value.", line=first_line)
            data = InlineData(text[at + 1 : end.start()], line)
            advance(end.end())
        yield Statement(written, first_line, ended, data)


class Words:
    """The words of a statement, taken one by one. Each method refuses a word that does not fit."""

    def __init__(self, statement: Statement) -> None:
        self.statement = statement
        self._words = list(statement.words())
        self._at = 1

    def __len__(self) -> int:
        return len(self._words) - self._at

    @property
    def command(self) -> Word:
        return self._words[0]

    def peek(self, ahead: int = 0) -> Word:
        """Past the end, an empty word."""
        at = self._at + ahead
        return self._words[at] if at < len(self._words) else Word("", self._words[-1].line)

    def accept(self, *keywords: str) -> str | None:
        """Take the next word if it is one of these."""
        key = self.peek().key
        if key not in keywords:
            return None
        self._at += 1
        return key

    def keyword(self, keywords: Collection[str]) -> str:
        return self.take(" or ".join(keywords), lambda word: word.key in keywords).key

    def value(self, wanted: str = "a value") -> Word:
        return self.take(wanted, lambda word: not word.is_sign)

    def number(self, wanted: str = "a number") -> float:
        return float(self.take(wanted, lambda word: word.is_number and math.isfinite(float(word.text))).text)

    def whole(self, wanted: str = "a whole number") -> int:
        def fits(word: Word) -> bool:
            return (
                word.is_number
                and len(word.text) < 100
                and abs(value := float(word.text)) <= 2**63
                and value.is_integer()
            )

        text = self.take(wanted, fits).text
        return int(text) if text.isdigit() else int(float(text))

    def take(self, wanted: str, fits: Callable[[Word], bool]) -> Word:
        word = self.peek()
        if not self or not fits(word):
            found = f", not {word.text[:40]!r}" if self else ""
            raise UserError(f"{self.command.key} needs {wanted} here{found}.", line=word.line)
        self._at += 1
        return word

    def skip_rest(self) -> str:
        """For a command that takes free text."""
        self._at = len(self._words)
        return self.statement.rest

    def finish(self) -> None:
        if self:
            word = self.peek()
            raise UserError(f"{self.command.key} cannot take {word.text[:40]!r} here.", line=word.line)
