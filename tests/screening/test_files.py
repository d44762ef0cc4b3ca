"""Screening from the command line: Parquet in blocks, checkpoints, outputs, and the survivors in a tree."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import csv

import gpucta
from gpucta.cli.main import main
from gpucta.screening import blocks, budget
from tests.screening.samples import mixed_table

OPTIONS = "--class", "Y", "--iterations", "99", "--threads", "1"


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(budget, "_WIDEST", 4)
    columns = mixed_table(0, 60, 16, signal=3)
    table = pa.table({"row": np.arange(60), **columns, "=1+1": columns["y"] * 1.0, "order": np.arange(60)})
    pq.write_table(table, "table.parquet", row_group_size=25)
    csv.write_csv(table, "table.csv")
    return table


def screen(data, *options):
    assert main(["screen", data, *OPTIONS, "--out", "out.parquet", *options]) == 0
    return pq.read_table("out.parquet")


def refusal(capsys, *arguments):
    assert main(list(arguments)) == 2
    return capsys.readouterr().err


@pytest.mark.parametrize(
    "options",
    [
        (),
        ("--weight", "w", "--categorical", "C1", "--missing", "c6,c11=0", "--include", "c10>-2", "--exclude", "c4=b"),
        ("--attributes", "c15,c1*,row,c0", "--ignore", "c12", "--exclude", "c10>2"),
    ],
)
def test_parquet_in_blocks_gives_what_the_whole_table_does(options, capsys):
    whole, remarks = screen("table.csv", *options), capsys.readouterr().err
    assert screen("table.parquet", *options) == whole
    assert ("row is left out" in capsys.readouterr().err) == ("row is left out" in remarks) == ("c12" not in options)


def test_a_folder_may_keep_the_class_in_the_names_of_its_parts(table):
    table = table.sort_by("y").drop_columns("row")
    pq.write_table(table, "sorted.parquet")
    pq.write_to_dataset(table, "parts", partition_cols=["y"], use_threads=False)
    Path("parts", "_SUCCESS").touch()
    Path("parts", ".hidden.parquet").touch()
    assert screen("parts") == screen("sorted.parquet")


def test_a_folder_of_other_things_is_refused(table, capsys):
    Path("parts").mkdir()
    assert "holds no Parquet file" in refusal(capsys, "screen", "parts", *OPTIONS)
    pq.write_table(table, "parts/a.parquet")
    assert "a part of the table" in refusal(capsys, "screen", "parts", *OPTIONS, "--out", "parts/out.parquet")
    pq.write_table(table.drop_columns("c3"), "parts/b.parquet")
    assert "only one has c3" in refusal(capsys, "screen", "parts", *OPTIONS)
    Path("parts/b.parquet").write_text("nonsense")
    assert "b.parquet: It cannot be read" in refusal(capsys, "screen", "parts", *OPTIONS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("table.csv", "--out", "table.csv"), "also an input"),
        (("table.csv", "--out", "out.xyz"), "does not say what to write"),
        (("table.csv", "--memory", "1GB"), "Only Parquet"),
        (("table.parquet", "--weight", "weigth"), "no column 'weigth'"),
        (("absent.parquet",), "no such file"),
    ],
)
def test_a_mistake_is_named(arguments, message, capsys):
    assert message in refusal(capsys, "screen", *arguments, *OPTIONS)


def test_a_table_four_times_the_budget_stays_within_it(monkeypatch):
    monkeypatch.setattr(budget, "_WIDEST", 4096)
    rng, allowed = np.random.default_rng(0), 6.5e6
    pq.write_table(
        pa.table({"y": np.arange(5000) % 2} | {f"x{j}": rng.random(5000) for j in range(640)}), "wide.parquet"
    )
    assert Path("wide.parquet").stat().st_size > 4 * allowed
    gpucta.screen("wide.parquet", "y", attributes=["x0", "x1"], iterations=64)  # Imports and compiles.
    usual, pool = pa.default_memory_pool(), pa.proxy_memory_pool(pa.default_memory_pool())
    pa.set_memory_pool(pool)
    tracemalloc.start()
    try:
        assert gpucta.screen("wide.parquet", "y", iterations=64, memory="6.5MB", threads=1).dropped == 640
        assert tracemalloc.get_traced_memory()[1] + pool.max_memory() < allowed
    finally:
        tracemalloc.stop()
        pa.set_memory_pool(usual)


@pytest.mark.parametrize("data", ["table.parquet", "table.csv"])
def test_a_killed_job_resumes_from_its_finished_blocks(data, monkeypatch, capsys):
    expected, screen_block, widths = screen(data), blocks.Screener.screen, []

    def dying_once(screener, block):
        widths.append(block.columns)
        if len(widths) == 3:
            raise KeyboardInterrupt
        return screen_block(screener, block)

    monkeypatch.setattr(blocks.Screener, "screen", dying_once)
    assert main(["screen", data, *OPTIONS, "--checkpoint", "kept"]) == 130
    monkeypatch.setattr(budget, "_WIDEST", 7)
    assert screen(data, "--checkpoint", "kept") == expected
    done, left = sum(widths[:2]), sum(widths[3:])
    assert f"{done} of {done + left} columns are done" in capsys.readouterr().err


@pytest.mark.parametrize("data", ["table.parquet", "table.csv"])
def test_a_checkpoint_of_other_data_or_settings_is_refused(data, table, capsys):
    command = "screen", data, *OPTIONS, "--checkpoint", "kept"
    screen(data, "--checkpoint", "kept")
    assert "other settings" in refusal(capsys, *command, "--seed", "1")
    assert "other data, rows or columns" in refusal(capsys, *command, "--exclude", "c0>1")
    Path("kept/screening-000000000.block").write_bytes(b"\x87")
    assert "damaged" in refusal(capsys, *command)
    (pq.write_table if data.endswith("parquet") else csv.write_csv)(table.slice(1), data)
    assert "other data" in refusal(capsys, *command)


def test_every_output_has_the_same_survivors(capsys):
    rows = screen("table.parquet", "--json", "out.json", "--html", "out.html").to_pylist()
    survivors = [row["attribute"] for row in rows if row["p_maxt"] <= 0.05]
    document, page = json.loads(Path("out.json").read_text("utf-8")), Path("out.html").read_text("utf-8")
    assert (document["attributes"], document["survivors"]) == (rows, survivors)
    assert f"{len(survivors)} of {len(rows)} attributes survived" in capsys.readouterr().out
    assert "<svg" in page
    assert f"survives ({len(survivors)})" in page


@pytest.mark.parametrize(("data", "out"), [("table.parquet", "out.csv"), ("table.csv", "out.parquet")])
def test_a_tree_takes_the_survivors_and_counts_all_that_were_screened(data, out, capsys):
    rows = screen(data).to_pylist()
    assert main(["screen", data, *OPTIONS, "--out", out]) == 0
    assert main(["tree", data, "--class", "y", "--screened", out, "--categorical", "c11", "--json", "tree.json"]) == 0
    tree = json.loads(Path("tree.json").read_text("utf-8"))
    names = [attribute["name"] for attribute in tree["tree"]["attributes"]]
    assert names == [row["attribute"] for row in rows if row["survives"]]
    assert "=1+1" in names
    assert len(names) < tree["tree"]["nodes"][0]["evidence"]["tried"] == len(rows)
    assert "cross-validated" not in capsys.readouterr().out


def test_a_tree_refuses_a_file_that_is_no_screening_of_its_data(table, capsys):
    command = "tree", "table.csv", "--class", "y", "--screened"
    assert "no table from gpucta screen" in refusal(capsys, *command, "table.parquet")
    screen("table.csv", "--alpha", "0.001")
    assert "None of the attributes survived" in refusal(capsys, *command, "out.parquet")
    screen("table.csv")
    csv.write_csv(table.drop_columns("c0"), "table.csv")
    assert "The data lack c0" in refusal(capsys, *command, "out.parquet")
