"""Tables as spreadsheets save them."""

import csv
import io
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest

from hermes_core.errors import UsageError
from hermes_core.fewshot.banks import read_bank
from hermes_core.structured.rows import row_queries
from hermes_fc import evaluate
from hermes_fc.cli import main
from hermes_fc.evaluation.tasks import load_tasks

HEADINGS = ["Query", "Answer", "Owner, team"]
ROWS = [["Zoë’s “café”; £3, please?", "12,50 €", "Ana"], ['Two\nlines, "quoted"', "007", ""]]


def as_text(rows, delimiter=",", encoding="utf-8", before=""):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return (before + text.getvalue()).encode(encoding)


def as_workbook(*sheets, styles=(), merged=()):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    for cell, style in dict(styles).items():
        sheet[cell].number_format = style
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(data := io.BytesIO())
    return data.getvalue()


TABLE, TITLE = [HEADINGS, *ROWS], [["Tasks, March", "", ""], ["", "", ""]]
SAVED = {
    "clean.csv": lambda: as_text(TABLE),
    "excel.csv": lambda: as_text(TABLE, encoding="cp1252"),
    "european.csv": lambda: as_text(TABLE, ";", "cp1252"),
    "unicode.txt": lambda: as_text(TABLE, "\t", "utf-16"),
    "declared.csv": lambda: as_text(TABLE, "|", "utf-8-sig", "sep=|\r\n"),
    "titled.csv": lambda: as_text(TITLE + TABLE, ";"),
    "report.csv": lambda: as_text([["Tasks"], [], *TABLE]),
    "book.xlsx": lambda: as_workbook(TITLE + TABLE),
}


@pytest.mark.parametrize("name", SAVED)
def test_each_way_of_saving_gives_the_same_tasks_examples_and_rows(write, name):
    path, pairs = write(name, SAVED[name]()), [tuple(row[:2]) for row in ROWS]
    tasks = load_tasks([str(path)], "all", None)
    assert [(task.query, task.answer) for task in tasks] == pairs
    assert [task.notes for task in tasks] == [{"Owner, team": row[2]} for row in ROWS]
    assert [(each.query, each.answer) for each in read_bank(path, pytest.fail)] == pairs
    for template in ("{answer}", "Extract:"):
        assert [list(row.fields.values()) for row in row_queries(path, template)] == ROWS


@pytest.mark.parametrize(
    ("name", "text", "rows"),
    [
        ("a.csv", "Blurb;Price, EUR\nA pen;1,50", [{"Blurb": "A pen", "Price, EUR": "1,50"}]),
        ("a.csv", "a,b\nx; y,z; w", [{"a": "x; y", "b": "z; w"}]),
        ("a.csv", "text\nRed, or blue\nA, B", [{"text": "Red, or blue"}, {"text": "A, B"}]),
        ("a.tsv", 'a\tb\n"Hi\tx\nYo"\ty', [{"a": '"Hi', "b": "x"}, {"a": 'Yo"', "b": "y"}]),
        ("a.csv", "Sales\nName;Note\nAna;Good, cheap", [{"Name": "Ana", "Note": "Good, cheap"}]),
        ("a.tsv", 'a\tb\n"Hi" she said\tx', [{"a": '"Hi" she said', "b": "x"}]),
    ],
)
def test_cells_are_cut_where_the_file_cuts_them(write, name, text, rows):
    assert [row.fields for row in row_queries(write(name, text), "Extract:", None, True)] == rows


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv", "1,Dune\n2,Emma", "a heading or the first row"),
        ("a.csv", "Ana,ana@x.org\nBo,bo@x.org", "a heading or the first row"),
        ("a.csv", "Ana,Oslo\nBo,Oslo", "a heading or the first row"),
        ("a.csv", "Dune,Frank Herbert\nEmma,Jane Austen", "a heading or the first row"),
        ("a.csv", "Great value\nToo small", "a heading or the first row"),
        ("a.csv", "name,weight,height\n,kg,cm\nAna,60,170", "line 2: are 'kg, cm' units"),
        ("a.csv", "name,area\n(text),[m2]\nHall,60", "line 2: are .* units"),
        ("a.csv", "Books,March\nid,title\n1,Dune", "a heading or a title"),
        ("a.csv", "a,b\nПогода,x".encode("cp1251"), "line 2: not UTF-8"),
        ("a.csv", "a,b\nZażółć,x".encode("cp1250"), "line 2: not UTF-8"),
        ("a.csv", "a,b\né,".encode() + b"\xe9", "line 2: not UTF-8"),
        ("a.xlsx", "a,b", "cannot be read as a workbook"),
        ("a.ods", "a,b", "save it as .xlsx or .csv"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(write, name, data, cause):
    with pytest.raises(UsageError, match=cause):
        row_queries(write(name, data), "Extract:")


@pytest.mark.parametrize(
    ("value", "style", "shown"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (300.0, "General", "300"),
        (10**15 - 1, "0", "999999999999999"),
        (10 / 3, "#,##0.00_)", "3.33"),
        (1 / 3, "0.0%;[Red]-0.0%", "33.3%"),
        (0.000123, "0.00E+00", "0.000123"),
        (1500, "0E+00", "1500"),
        (15, '0"%"', "15%"),
        (15, "0.0\\%", "15.0%"),
        (0.5, "0 ?/?", "0.5"),
        (2.25, '0.0,,"M"', "2.25"),
        (2.5, '0.0" of 10; or so"', "2.5"),
        (2.5, 'General" of 10"', "2.5"),
        (1e30, "0.00", f"{10**30}.00"),
        (7, '"2030-"000', "2030-007"),
        (42, "00000", "00042"),
        (21340001, "00000\\-0000", "02134-0001"),
        (12345, '"INV-"0000', "INV-12345"),
        (datetime(2031, 5, 6), "d mmm yy", "2031-05-06"),
    ],
)
def test_a_workbooks_cell_reads_as_it_is_shown(write, value, style, shown):
    path = write("a.xlsx", as_workbook([["a"], [value]], styles={"A2": style}))
    assert row_queries(path, "{a}")[0].query == shown


def test_the_sheet_with_the_headings_is_read_and_a_formula_needs_its_value(write):
    path = write("a.xlsx", as_workbook([["id"], ["x"]], [["id", "Ana's\nnote"], [1, "Hi"]]))
    assert row_queries(path, "{id}: {Ana's note}")[0].query == "1: Hi"
    with pytest.raises(UsageError, match="has the sheets Sheet1, Sheet2"):
        row_queries(path, "Extract:")
    with pytest.raises(UsageError, match="A2 has no value"):
        row_queries(write("a.xlsx", as_workbook([["a"], ["=1+1"]])), "{a}")


def test_a_task_sheet_may_have_hyphens_curly_quotes_and_spare_checkboxes(write):
    text = "query,calls,dry-run,Read only\nHi,get-it(a-b=[‘x-y’]),TRUE,a; b\n,,FALSE,"
    (task,) = load_tasks([str(write("t.csv", text))], "all", None)
    assert (task.calls[0].name, task.calls[0].arguments) == ("get-it", {"a-b": ["x-y"]})
    assert (task.dry_run, task.read_only) == (True, ["a", "b"])


def test_ones_own_columns_come_back_and_a_misspelt_one_is_refused(script, write):
    write("t.xlsx", as_workbook([["query", "facts", "Status", "Owner"], ["Hi", "Yo", "new", "+1"]]))
    script("Yo")
    assert main(["eval", "--data", "t.xlsx", "--out", "out"]) == 0
    (row,) = evaluate("t.xlsx").rows
    assert (row.right, row.notes) == (True, {"Status": "new", "Owner": "+1"})
    (flat,) = csv.DictReader(Path("out/results.csv").read_text("utf-8-sig").splitlines())
    assert (flat["status"], flat["Status (task)"], flat["Owner"]) == ("done", "new", "'+1")
    for heading in ("fact", "Expected calls", "Expected answer", "dryrun"):
        with pytest.raises(UsageError, match=f"{heading}: is this"):
            load_tasks([str(write("t.csv", f"query,{heading}\nHi,Yo"))], "all", None)


@pytest.mark.parametrize(
    "text", ["Book,Year\nDune,1965", "Title,Author\nDune,Herbert", "book,author\nDune,Herbert"]
)
def test_headings_that_are_plain_to_see_need_no_flag(write, text):
    assert len(row_queries(write("a.csv", text), "Extract:")) == 1


def test_a_table_without_headings_keeps_its_first_row(write):
    rows = row_queries(write("a.csv", "Dune,Herbert\nEmma,Austen"), "{1} by {2}", headings=False)
    assert [row.query for row in rows] == ["Dune by Herbert", "Emma by Austen"]


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("item,cost\na,1.25\nb,-0.5\nTotal,0.75", "a b"),
        ("item;cost\na;1.200,50 €\nb;3 €\nSumme:;1.203,50 €", "a b"),
        ("item,cost\na,1\nb,2\nSubtotal,3\nc,4\nSubtotal,4\nGrand total,7", "a b c"),
        ("item,cost\nShell,1\nBP,2\nTotal,9\nEsso,12", "Shell BP Total Esso"),
    ],
)
def test_a_total_is_no_row(write, text, items):
    assert [row.query for row in row_queries(write("a.csv", text), "{item}")] == items.split()


def test_a_cell_that_is_merged_downwards_counts_for_each_of_its_rows(write):
    rows = [["query", "calls"], ["Hi", "greet"], ["Hello"], [], ["Bye", "part"]]
    tasks = load_tasks([str(write("t.xlsx", as_workbook(rows, merged=["B2:B4"])))], "all", None)
    assert [task.calls[0].name for task in tasks] == ["greet", "greet", "part"]


@pytest.mark.parametrize(
    ("merged", "cause"), [("A2:A3", "line 3: a query is merged"), ("A1:A2", "take two rows")]
)
def test_a_merged_query_or_heading_is_refused(write, merged, cause):
    rows = [["query", "calls"], ["Hi", "greet"], ["", "wave"]]
    with pytest.raises(UsageError, match=cause):
        load_tasks([str(write("t.xlsx", as_workbook(rows, merged=[merged])))], "all", None)
