"""gpucta report"""

from gpucta.cli.options import Quiet
from gpucta.cli.output_options import ExportFiles, HtmlFile, JsonFile, TreeOutputs
from gpucta.cli.predict import ModelFile


def report(
    model: ModelFile, html: HtmlFile = None, json: JsonFile = None, export: ExportFiles = None, quiet: Quiet = False
) -> None:
    """Show the report of a saved model again, and write it or its diagram or rules to files. No data are needed."""
    from gpucta.report.results import blocks_for
    from gpucta.saved import load, tree_of

    outputs = TreeOutputs(json=json, html=html, export=export)
    outputs.check([model])
    saved = load(model)
    if export:
        tree_of(saved.result)  # A model without a tree is refused before anything is written.
    outputs.deliver(saved.result, blocks_for(saved.result, saved.version))
