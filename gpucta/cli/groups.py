"""Options that several commands share are declared once, as the fields of a dataclass."""

from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter, and hand the command the dataclass."""
    parameters = signature(command).parameters
    groups: dict[str, Any] = {
        name: part.annotation for name, part in parameters.items() if is_dataclass(part.annotation)
    }

    @wraps(command)
    def gathering(**values: Any) -> None:
        gathered = {
            name: group(**{field: values.pop(f"{name}__{field}") for field in signature(group).parameters})
            for name, group in groups.items()
        }
        command(**values, **gathered)

    flat = []
    for name, part in parameters.items():
        fields = signature(groups[name]).parameters.values() if name in groups else ()
        flat += [field.replace(name=f"{name}__{field.name}") for field in fields] or [part]
    gathering.__signature__ = Signature([part.replace(kind=Parameter.KEYWORD_ONLY) for part in flat])  # type: ignore[attr-defined]
    gathering.__annotations__ = {part.name: part.annotation for part in flat}
    return gathering
