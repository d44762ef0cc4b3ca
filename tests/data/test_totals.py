import openpyxl
import pytest

from gpucta.data.reading import read_dataset

ROWS = [["surgery", "days", "died"], ["partial", 4, 1], ["none", 2.5, 0], ["partial", 7, 1]]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("last", "rows"), [([["Total:", 13.5, 2]], 3), ([["TOTAL", "", 2], ["", "", ""]], 3), ([["total", 9, 1]], 4)]
)
def test_a_row_of_totals_is_dropped_but_a_category_called_total_is_not(tmp_path, suffix, last, rows):
    path, book = tmp_path / f"data.{suffix}", openpyxl.Workbook()
    if suffix == "csv":
        path.write_text("".join(",".join(map(str, row)) + "\n" for row in ROWS + last))
    else:
        for row in ROWS + last:
            book.active.append(row)
        book.save(path)
    dataset = read_dataset(path)
    assert len(dataset) == rows
    assert ("The last row holds totals, and was left out." in dataset.remarks) == (rows == 3)
