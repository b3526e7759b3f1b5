import zipfile
from datetime import datetime

import openpyxl
import pytest

import evenhand
from evenhand import InputError
from evenhand.sources import workbooks
from tests.sources.samples import TINY, cells, read, saved


def workbook(folder, edit=lambda book: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    edit(book)
    book.save(folder / "t.xlsx")
    return folder / "t.xlsx"


def test_a_sheet_as_people_lay_it_out(tmp_path):
    rows = [
        [],
        [None, "Hiring, 2024"],
        [None, "G ", "D", "at"],
        [None, "a", True, datetime(2024, 3, 4, 5, 6)],
        [None, None, 0],
        [],
        [None, 7, "Yes"],
    ]
    path = workbook(
        tmp_path, lambda book: book["Data"].merge_cells("B4:B5"), Notes=[["About"]], Data=rows
    )
    table = read(path, time="at")
    assert cells(table, "g") == ["a", "a", "7"]
    assert cells(table, "d") == ["True", "0", "Yes"]
    assert cells(table, "at") == ["2024-03-04 05:06:00", None, None]
    assert table.place(2) == 't.xlsx, sheet "Data", row 7'


def test_an_error_cell_is_not_a_blank(tmp_path):
    path = workbook(tmp_path, Data=[["g", "s"], *[["a", 1.234]] * 300, ["b", "#DIV/0!"]])
    with pytest.raises(InputError, match=r'column "s".*sheet "Data", row 302.*--missing'):
        evenhand.audit(data=path, groups="g", score="s", threshold=0.5)
    table = read(path, decision=None, score="s", decimal=",", skip_rows=302)
    assert set(cells(table, "s")) == {1.234}


def test_two_sheets_that_fit_need_a_choice(tmp_path):
    path = workbook(tmp_path, May=[["g", "d"], ["a", 1]], June=[["g", "d"], ["b", 0]])
    with pytest.raises(InputError, match=r"May and June.*--sheet"):
        read(path)
    assert cells(read(path, sheet="june"), "g") == ["b"]
    with pytest.raises(InputError, match='did you mean "June"'):
        read(path, sheet="Jnue")


@pytest.mark.parametrize("cell", ["XFD1048576", "Z1000000"])
def test_a_far_cell_is_refused_and_the_process_lives(cell, tmp_path):
    path = workbook(tmp_path, lambda book: book["Data"].__setitem__(cell, 1), Data=[["g", "d"]])
    with pytest.raises(InputError, match="past the limits for a workbook"):
        evenhand.audit(data=path, **TINY)


def test_a_workbook_that_unpacks_too_far_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 10**6)
    path = workbook(tmp_path, Data=[["g", "d"], ["a", 1]])
    assert len(read(path).frame) == 1
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * 10**6)
    with pytest.raises(InputError, match="past the limits"):
        read(path)


def test_text_under_a_workbooks_name_says_what_to_do(tmp_path):
    path = saved(tmp_path, "g,d\na,1\n", "t.xls")
    with pytest.raises(InputError, match="--data-format"):
        read(path)
    assert cells(read(path, data_format="csv"), "g") == ["a"]
