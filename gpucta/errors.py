"""The error that a user's mistake raises."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike


class UserError(ValueError):
    """A mistake in a program, data or options. The message says where it is and how to cure it."""

    def __init__(
        self, problem: str, cure: str = "", *, file: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        self.problem, self.cure, self.file, self.line = problem, cure, file, line
        super().__init__(problem)

    def __str__(self) -> str:
        place = ", ".join(filter(None, [str(self.file or ""), f"line {self.line}" if self.line else ""]))
        return f"{place + ': ' if place else ''}{self.problem} {self.cure}".strip()


@contextmanager
def located(file: str | PathLike[str] | None, line: int | None = None) -> Iterator[None]:
    """Give this place to any UserError that does not yet have one."""
    try:
        yield
    except UserError as error:
        if error.file is None:
            error.file, error.line = file, error.line or line
        raise


@contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn the failed import of an optional library into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(
            f"{purpose} needs the '{extra}' extra ({error.name} is not installed).",
            f'In the gpucta source folder, run: python -m pip install ".[{extra}]"',
        ) from None
