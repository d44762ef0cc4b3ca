"""Results as JSON for other programs: every field, and beside them the figures that follow from it."""

from functools import singledispatch
from pathlib import Path
from typing import Any

import msgspec

from gpucta.files import write_text
from gpucta.oda.performance import Confusion, Performance

_FIGURES = (
    *("total", "ess", "esp", "pac"),
    *("sensitivities", "predictive_values", "mean_sensitivity", "mean_predictive_value"),
)


def write_json(path: Path, document: Any) -> None:
    """`document` is a result, or any nest of dicts and lists that holds results."""
    write_text(path, render(document))


def render(document: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(plain(document)), indent=2).decode() + "\n"


@singledispatch
def plain(value: Any) -> Any:
    """Dicts, lists and scalars. A report module registers each of its types that has figures to add."""
    if isinstance(value, msgspec.Struct):
        return fields(value)
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return plain(value.tolist()) if hasattr(value, "tolist") else value


def fields(value: msgspec.Struct) -> dict[str, Any]:
    return {name: plain(getattr(value, name)) for name in value.__struct_fields__}


@plain.register
def _confusion(table: Confusion) -> dict[str, Any]:
    return {name: plain(getattr(table, name)) for name in ("cells", *_FIGURES)}


@plain.register
def _performance(performance: Performance) -> dict[str, Any]:
    counts, weighted = performance.counts, performance.weighted
    headline = {"n": counts.total, "ess": counts.ess, "esp": counts.esp, "pac": counts.pac}
    return headline | {"wess": weighted.ess if weighted else None} | fields(performance)
