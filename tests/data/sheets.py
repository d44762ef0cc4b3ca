"""Rows saved as a spreadsheet program would save them."""

import openpyxl


def saved_rows(folder, suffix, rows):
    path = folder / f"data.{suffix}"
    if suffix == "csv":
        path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
    else:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    return path
