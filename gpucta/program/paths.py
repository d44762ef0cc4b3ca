"""Finding the files of a program that was written on another computer."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PureWindowsPath


def find_input(written: str, folder: Path, say: Callable[[str], None]) -> Path:
    """Against the program's folder; failing that, by its last component there, in any letter case."""
    path, name = _as_written(written, folder), PureWindowsPath(written).name
    with suppress(OSError):
        if path.exists():
            return path
    for parent in (path.parent, folder):
        with suppress(OSError):
            if matches := [each for each in sorted(parent.iterdir()) if each.name.casefold() == name.casefold()]:
                found = parent / name if parent / name in matches else matches[0]
                say(f"{written} was not found, so {found} is used.")
                return found
    return path if _is_folder(path.parent) else folder / name


def find_output(written: str, folder: Path, say: Callable[[str], None]) -> Path:
    path = _as_written(written, folder)
    if _is_folder(path.parent):
        return path
    path = folder / PureWindowsPath(written).name
    say(f"The folder of {written} was not found, so the report goes to {path}.")
    return path


def _as_written(written: str, folder: Path) -> Path:
    return folder / written.replace("\\", "/")


def _is_folder(path: Path) -> bool:
    with suppress(OSError):
        return path.is_dir()
    return False
