"""The report of any result that can be saved."""

from typing import Any

from gpucta import __version__
from gpucta.report.blocks import Block
from gpucta.saved import kind_of


def blocks_for(result: Any, version: str = __version__) -> list[Block]:
    """`version` is that of the gpucta which fitted the result. Only its own kind's report is imported."""
    match kind_of(result):
        case "cta":
            from gpucta.report.cta import cta_blocks

            return cta_blocks(result, version)
        case "oda":
            from gpucta.report.oda import oda_blocks

            return oda_blocks(result, version)
        case "glm":
            from gpucta.report.glm import glm_blocks

            return glm_blocks(result, version)
        case kind:
            raise LookupError(f"No report is registered for {kind}.")
