import csv
import re
from base64 import b64decode
from html import unescape
from xml.etree import ElementTree

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import evenhand
from evenhand.cli import main
from evenhand.core.blocks import Chart, Column
from evenhand.report.cells import show
from evenhand.report.charts import figure
from evenhand.report.charts.scale import linear
from evenhand.report.markdown import escape_markdown, markdown
from evenhand.report.tables import Tables
from evenhand.report.terminal import print_summary
from tests.report.samples import COLUMN, NAMES, audit, awkward, compas, counts
from tests.support import one

MARKDOWN = MarkdownIt().enable(["table", "strikethrough"])


def test_the_first_finding_counts_people_against_the_reference(shared_data):
    result = compas(shared_data, favourable=False, reference={"race": "Caucasian"})
    first = result.findings[0]
    assert first.people == pytest.approx(805 - 1795 * 349 / 1488)
    assert "about 380 more people in the first group are wrongly flagged" in first.text


def test_every_view_gives_the_subgroups_and_the_baseline(shared_data, capsys):
    result = compas(shared_data)
    print_summary(result)
    for view in (result.to_html(), result._repr_html_(), markdown(result), capsys.readouterr().out):
        text = re.sub("<[^>]+>", "", view)
        assert "8 subgroups examined" in text
        assert "54.9% majority baseline" in text


def test_weights_do_not_swell_head_counts():
    frame = counts({"a": (300, 500), "b": (100, 500)}).assign(w=1000)
    result = evenhand.audit(frame, groups=["g"], decision="d", count="n", weight="w")
    assert "about 200 fewer sampled people" in result.findings[0].text


@pytest.mark.parametrize(
    ("groups", "verdict", "reading"),
    [
        ({"a": (700, 1000), "b": (595, 1000)}, "breach", "over tolerance"),
        ({"a": (900, 1000), "b": (730, 1000)}, "breach", "proven over tolerance"),
        ({"a": (80, 1000), "b": (20, 1000)}, "breach", "under the ratio limit"),
        ({"a": (42, 60), "b": (35, 60)}, "inconclusive", "over tolerance"),
        ({"a": (30, 60), "b": (30, 60)}, "inconclusive", "measured within limits"),
    ],
)
def test_the_plain_reading_stands_beside_the_verdict(groups, verdict, reading):
    result = audit(groups)
    row = one(result.tables["gaps"], metric="selection_rate")
    assert (row["verdict"], row["reading"]) == (verdict, reading)
    assert ("not a pass" in result.summary["headline"]) == (verdict == "inconclusive")


def test_neither_an_undefined_nor_a_rare_rate_reads_as_zero():
    rate = Column("value", "Rate", "percent")
    assert show(rate, {"value": None}).text == "undefined"
    assert show(rate, {"value": 0.00004}).text == "0.004%"


def test_a_very_small_group_is_withheld():
    page = audit({"a": (50, 100), "b": (50, 100), "c": (3, 7)}).to_html()
    assert "42.9" not in page
    assert "<i>withheld</i>" in page


@pytest.mark.parametrize("address", ["javascript:x", " JavaScript:x", "//host/x", "https://host"])
def test_a_link_is_only_ever_relative(address):
    column = Column("run", "Run", link="to")
    assert show(column, {"run": "r", "to": address}).link is None
    assert show(column, {"run": "r", "to": "r/report.html"}).link == "r/report.html"


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1), st.sampled_from([1e-9, 1e-4, 1]))
def test_an_axis_takes_in_every_value(whole, unit):
    values = [number * unit for number in whole]
    scale = linear(values, "number")
    assert all(-1e-6 <= scale.share(value) <= 1 + 1e-6 for value in values)
    assert 2 <= len(scale.ticks) <= 6


@given(st.text(r"ab1 .)\`*_[]()<>&;#!|~$=+-", min_size=1).map(str.strip).filter(bool))
def test_escaped_markdown_renders_as_the_same_text(text):
    inside = re.fullmatch("<p>([^<]*)</p>\n", MARKDOWN.render(escape_markdown(text)))
    assert unescape(inside[1]) == text


def test_names_stay_text_in_the_artifact_and_its_charts():
    source = markdown(awkward())
    cells = {unescape(c) for c in re.findall("<td[^>]*>([^<]*)</td>", MARKDOWN.render(source))}
    assert {*NAMES, COLUMN} <= cells
    chart = ElementTree.fromstring(b64decode(re.search(r"base64,([^)]+)", source)[1]))
    assert set(NAMES) <= set(chart.itertext())


@pytest.mark.parametrize("name", [*NAMES, "a\x1b[2Jb"])
def test_names_stay_text_in_the_terminal(name, capsys):
    print_summary(audit({name: (20, 200), "other": (120, 200)}))
    assert name.replace("\x1b", r"\x1b") in capsys.readouterr().out


def test_five_hundred_subgroups_stay_small():
    rows = [(f"g{g}", d, y, 20 + g % 7 * d) for g in range(500) for d in (0, 1) for y in (0, 1)]
    frame = pd.DataFrame(rows, columns=["g", "d", "y", "n"])
    page = evenhand.audit(frame, groups=["g"], decision="d", label="y", count="n").to_html()
    assert len(page.encode()) < 5_000_000
    assert all(f"<td>g{g}</td>" in page for g in (0, 250, 499))
    assert "highest and lowest of 500" in page


@pytest.fixture
def run(tmp_path):
    result = awkward()
    (tmp_path / "result.json").write_text(result.to_json(), encoding="utf-8")
    return tmp_path, result


def test_a_stored_run_is_drawn_again_the_same(run):
    folder, result = run
    assert main(["report", str(folder)]) == 0
    assert (folder / "report.html").read_text(encoding="utf-8") == result.to_html()


def test_exports_hold_the_figures_and_no_formula(run):
    folder, result = run
    assert main(["report", str(folder), "--excel", "--csv", "--summary"]) == 0
    book = openpyxl.load_workbook(folder / "tables.xlsx")
    assert not any(cell.data_type == "f" for sheet in book for row in sheet for cell in row)
    stored = pd.read_excel(folder / "tables.xlsx", "impact", engine="openpyxl")
    assert set(stored["group"]) == set(NAMES)
    assert list(stored["rate"]) == pytest.approx(list(result.tables["impact"]["rate"]))
    with (folder / "tables" / "impact.csv").open(encoding="utf-8-sig") as file:
        groups = {row["group"] for row in csv.DictReader(file)}
    assert groups == set(NAMES) - {"=1+1"} | {"'=1+1"}
    assert "This is a draft" in (folder / "summary.html").read_text(encoding="utf-8")


def test_a_bad_path_is_bad_input(run):
    folder, result = run
    assert main(["report", str(folder / "absent")]) == 2
    assert main(["report", str(folder), "--html", str(folder / "result.json")]) == 2
    assert (folder / "result.json").read_text(encoding="utf-8") == result.to_json()


def test_each_attribute_draws_all_of_its_own_groups():
    rows = [(a, f"{a}{g}", x, g / 10) for a in "pq" for g in range(6) for x in (1, 2)]
    tables = Tables({"t": pd.DataFrame(rows, columns=["attribute", "group", "x", "y"])})
    along, value = Column("x", "X", "count"), Column("y", "Y", "percent")
    drawn = figure(Chart("", "t", "lines", along, value, "group", "attribute"), tables)
    assert ["".join(panel.marks).count("<polyline") for panel in drawn.panels] == [6, 6]
    assert ">q5<" in "".join(drawn.panels[1].marks)
