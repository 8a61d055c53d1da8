import io
import re
import zipfile

import pytest
import xlsxwriter

from tests.sources.readers.test_files import ROWS
from tests.sources.reading import dataset, refusal, rows

TABLE = [["y", "p"], *ROWS]


def workbook(edit=None, left=0, **sheets):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        for name, cells in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(cells):
                sheet.write_row(number, left, row)
        if edit:
            edit(sheet, book)
    return buffer.getvalue()


def rewritten(content, pattern, replacement):
    """The workbook with its XML changed, as another program would have written it."""
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(buffer := io.BytesIO(), "w") as new:
        parts = {name: re.subn(pattern, replacement, old.read(name)) for name in old.namelist()}
        assert any(changes for _, changes in parts.values())
        for name, (xml, _) in parts.items():
            new.writestr(name, xml)
    return buffer.getvalue()


def test_sheets(save):
    table = [["Report"], [], ["Y", "P"], *ROWS[:2], [], ["Y", "P"], *ROWS[2:]]
    assert rows(save(workbook(Notes=[["Read me"]], Empty=[], Scores=table))) == ROWS
    path = save(workbook(Train=table[:5], Test=table, Sum=[*table, ["Total", 0.9]]))
    assert refusal("needs-sheet", path).sheets == ["Train", "Test", "Sum"]
    assert rows(path, sheet="test") == rows(path, sheet=1) == rows(path, sheet="@2") == ROWS
    refusal("needs-sheet", path, sheet="Other")
    assert refusal("not-data", path, sheet="Sum").row == 10


def test_cells_of_a_sheet_keep_their_spelling(save):
    table = [["y", "p", "g"], [True, "85%", "007"], [False, 0.25, 7]]
    assert rows(save(workbook(Scores=table)), by="g") == [(True, 0.85, "007"), (False, 0.25, "7")]


def test_rows_above_the_header_can_be_skipped(save):
    path = save(workbook(Scores=[["a note"]] * 300 + TABLE))
    assert "--skip-lines" in str(refusal("unknown-column", path))
    assert rows(path, skip_lines=300) == ROWS


@pytest.mark.parametrize("left", [0, 2])
@pytest.mark.parametrize("row", [1, 3, 5])
@pytest.mark.parametrize("error", ["#REF!", "#DIV/0!", "#N/A"])
def test_a_row_of_errors_is_missing(save, left, row, error):
    def edit(sheet, _):
        for column in (left, left + 1):
            sheet.write_formula(row, column, "=Z9", None, error)

    path = save(workbook(edit, left, Scores=[*TABLE[:row], [], *TABLE[row:]]))
    found = refusal("missing-values", path)
    assert (found.count, found.row) == (1, row + 1)
    assert (rows(path, drop_missing=True), dataset(path, drop_missing=True).dropped_rows) == (ROWS, 1)


def test_formulas_need_their_values(save):
    def book(values):
        def edit(sheet, _):
            for row, value in enumerate(values, 1):
                sheet.write_formula(row, 3, f"=C{row + 1}", None, value)

        return workbook(edit, 1, Scores=[["y", "p", "q"], *ROWS])

    zeros = book([0] * 4)
    for content in (zeros, rewritten(zeros, rb"</f><v>0</v>", b"</f><v />")):
        assert refusal("not-data", save(content), "y", "q", drop_missing=True).row == 2
        assert rows(save(content)) == rows(save(content), None, None) == ROWS
    assert [row[1] for row in rows(save(book([0, 1, 2, 0])), "y", "q")] == [0, 1, 2, 0]
    computed = rewritten(zeros, rb' fullCalcOnLoad="1"', b"")
    assert [row[1] for row in rows(save(computed), "y", "q")] == [0] * 4


def test_a_merged_cell_covers_its_rows(save, budget):
    def edit(sheet, _):
        sheet.merge_range("D2:D4", "DE")
        sheet.merge_range("E2:E5", 10)

    path = save(workbook(edit, 1, Scores=[["y", "p", "g", "w"], *ROWS]))
    assert [row[2] for row in rows(path, by="g", memory_budget=budget)] == ["DE", "DE", "DE", None]
    assert refusal("missing-values", path, sample_weight="w").count == 3


def test_totals_without_a_label(save):
    def as_table(sheet, _):
        sheet.add_table("A1:B6", {"total_row": True, "columns": [{"header": "y"}, {"header": "p"}]})
        sheet.write_row(5, 0, [1, 0.9])

    def summed(sheet, _):
        sheet.write_formula("A6", "=AVERAGE(A2:A5)", None, 1)
        sheet.write_formula("B6", "=SUM(B$2:B5)", None, 0.9)

    def running(sheet, _):
        sheet.write("C1", "so far")
        sheet.write_formula("C5", "=SUM(B$2:B5)", None, 0.9)

    for edit in (as_table, summed):
        assert refusal("not-data", save(workbook(edit, Scores=TABLE))).row == 6
    assert rows(save(workbook(running, Scores=TABLE))) == ROWS


def test_only_cells_that_hold_something_count_towards_the_limit(save):
    def formatted(sheet, book):
        sheet.write_blank("Z1048576", None, book.add_format({"bold": True}))

    assert rows(save(workbook(formatted, Scores=TABLE))) == ROWS
    far = workbook(lambda sheet, _: sheet.write("Z1048576", 1), Scores=TABLE)
    for dimension in (b"", b'<dimension ref="A1:B5"/>'):
        refusal("too-large", save(rewritten(far, rb"<dimension [^>]*>", dimension)))
