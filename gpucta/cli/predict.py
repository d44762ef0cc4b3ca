"""gpucta predict"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from gpucta.cli.data_options import Data, Missing, Texts, matching_columns, missing_codes
from gpucta.cli.options import Machine, names
from gpucta.files import check_outputs

if TYPE_CHECKING:
    from gpucta.data.dataset import Dataset

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that --save wrote.")]


def predict(
    model: ModelFile,
    data: Data,
    machine: Machine,
    out: Annotated[
        Path | None, Option("--out", metavar="FILE", help="A .csv, .tsv, .parquet or .arrow file. [default: print CSV]")
    ] = None,
    keep: Annotated[
        Texts, Option("--keep", metavar="COLUMNS", help="Columns to copy, such as an identifier, or '*' for all.")
    ] = None,
    column_names: Annotated[
        Texts, Option("--names", metavar="COLUMNS", help="The name of every column, for a file that has no header.")
    ] = None,
    missing: Missing = None,
) -> None:
    """Apply a saved model to each row of a file of any size. Columns are matched by name.

    A row that lacks a node's attribute, or has a category that the node never saw, gets that node's
    answer and is flagged as stopped.
    """
    import pyarrow.compute as pc

    from gpucta.data.frames import as_dataset
    from gpucta.data.reading import stream_dataset
    from gpucta.report.blocks import counted
    from gpucta.report.table_files import table_writer
    from gpucta.saved import load, tree_of
    from gpucta.tree.predicting import Predictor

    check_outputs([out], [model, data.path])
    predictor = Predictor(tree_of(load(model).result))
    source = replace(data.source, header_line=0) if column_names and data.header_line is None else data.source
    rows = stopped = 0
    with machine.runtime() as runtime, table_writer(out) as write, runtime.progress.task("Predicting", None):
        for batch in stream_dataset(source):
            batch = as_dataset(batch, names(column_names) or None)
            answers = predictor.table(predictor.nodes(batch, runtime.threads, missing_codes(missing, batch)))
            write(_beside(batch, keep, answers))
            rows += len(answers)
            stopped += pc.sum(answers["stopped"]).as_py() or 0
    runtime.progress.say(f"Predicted {counted(rows, 'row')}; {stopped:,} stopped before an endpoint.")


def _beside(batch: "Dataset", keep: Texts, answers: Any) -> Any:
    """The kept columns, and then the answers. A kept column gives way where the names clash."""
    import pyarrow as pa

    from gpucta.data.dataset import distinct_names

    places = list(dict.fromkeys(map(batch.find, matching_columns(keep, batch))))
    kept = distinct_names([*answers.column_names, *(batch.names[place] for place in places)])[answers.num_columns :]
    columns = [*(batch.columns[place] for place in places), *answers.columns]
    return pa.Table.from_arrays(columns, [*kept, *answers.column_names])
