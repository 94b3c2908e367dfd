"""data-report, run in real sandboxes."""

import base64
import csv
import re
import shutil
import statistics
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from runner import Runner

SKILLS = Path(__file__).parents[2] / "skills"
PENGUINS = SKILLS / "data-report" / "examples" / "penguins.csv"
MARKUP = ["<script>x</script>", "$\\nope{$ & $x$", "[a](b) | *c* `d`", '"><img src=x>', "東京 _e_ &lt;"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.images = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag == "img":
            self.images.append(base64.b64decode(dict(attrs)["src"].partition("base64,")[2]))

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def workspace(reusing):
    shutil.copy(PENGUINS, reusing.workspace)
    return reusing.workspace


@pytest.fixture
def report(reusing, workspace):
    def report(file="penguins.csv", *, skills=SKILLS, **params):
        return reusing.runner.run(skills / "data-report", {"file": file, **params})

    return report


@pytest.fixture
def markup_file(workspace):
    """Has markup in its name, its header and its cells."""
    path = workspace / "<b>.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([MARKUP, *([cell, 1, 2, 3, cell] for cell in MARKUP * 2)])
    return path.name


def assert_penguin_figures(data):
    with PENGUINS.open() as file:
        rows = list(csv.DictReader(file))
    assert data["rows"] == 344
    assert list(data["columns"]) == list(rows[0])
    assert data["columns"]["sex"]["missing"] == 11
    assert data["columns"]["species"]["top"][0] == {"value": "Adelie", "count": 152}
    for name in ("bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"):
        values = [float(row[name]) for row in rows if row[name] != "NA"]
        figures = [data["columns"][name][each] for each in ("mean", "median", "min", "max", "missing")]
        assert figures == pytest.approx(
            [statistics.mean(values), statistics.median(values), min(values), max(values), 2]
        )


def test_penguins(workspace, engine):
    with Runner(skill_paths=[SKILLS], workspace=workspace, engine=engine) as runner:
        result = runner.run("data-report", {"file": "penguins.csv"})
    assert result.status == "success", result.data
    assert_penguin_figures(result.data)
    assert result.data["warnings"] == []
    assert {path.name for path in workspace.iterdir()} == {"penguins.csv", "report.html"}
    page = Page((workspace / "report.html").read_text("utf-8"))
    assert "43.92" in page.texts
    assert len(page.images) == result.data["charts"] == 8


def test_a_european_export_gives_the_same_figures(report, workspace):
    text = "Pinguine;;\n\n" + PENGUINS.read_text().replace(",", ";").replace(".", ",") + ";;;\n"
    (workspace / "export.csv").write_text(text, "utf-8-sig", newline="\r\n")
    result = report("export.csv", chart="none")
    assert_penguin_figures(result.data)
    assert "Line 3 was taken as the header" in result.summary


@pytest.mark.parametrize(("chart", "count"), [("histogram", 2), ("bar", 2), ("line", 2), ("box", 2), ("scatter", 1)])
def test_each_kind_of_chart(report, workspace, chart, count):
    result = report(columns=["Species", "year", "body_mass_g"], chart=chart, output="out/mass.html")
    assert list(result.data["columns"]) == ["species", "year", "body_mass_g"]
    assert result.data["warnings"] == []
    assert len(Page((workspace / "out/mass.html").read_text("utf-8")).images) == count


def test_cells_stay_text_in_html_and_in_charts(report, workspace, markup_file):
    assert report(markup_file).data["warnings"] == []
    page = Page((workspace / "report.html").read_text("utf-8"))
    assert {markup_file, *MARKUP} <= set(page.texts)
    assert not page.tags & {"script", "b"}
    assert set(MARKUP) <= set(ElementTree.fromstring(page.images[-1]).itertext())


def test_cells_stay_text_in_markdown(report, workspace, markup_file):
    result = report(markup_file, output="report.md")
    page = Page(MarkdownIt().enable("table").render((workspace / "report.md").read_text("utf-8")))
    assert {markup_file, *MARKUP} <= set(page.texts)
    assert not page.tags & {"script", "b", "a", "em", "code"}
    assert [image[:4] for image in page.images] == [b"\x89PNG"] * result.data["charts"] != []


@pytest.mark.parametrize("fault", ["import absent_module", "def draw(*_): raise OSError('no fonts')"])
def test_the_tables_survive_when_charts_fail(report, workspace, tmp_path, fault):
    shutil.copytree(SKILLS / "data-report", tmp_path / "data-report")
    with (tmp_path / "data-report" / "charts.py").open("a") as file:
        file.write(fault)
    result = report(skills=tmp_path)
    assert_penguin_figures(result.data)
    assert "could not be drawn" in result.summary
    html = (workspace / "report.html").read_text("utf-8")
    assert re.search(r"could not be drawn.*43\.92", html, re.DOTALL)


@pytest.mark.parametrize(
    ("params", "code", "suggestion"),
    [
        ({"columns": ["body_mass"]}, "invalid_params", "Did you mean 'body_mass_g'?"),
        ({"file": "penguin.csv"}, "not_found", "penguins.csv"),
        ({"output": "penguins.csv"}, "path_denied", "*.html"),
    ],
)
def test_a_wrong_call_changes_nothing(report, workspace, params, code, suggestion):
    result = report(**params)
    assert (result.status, result.data["code"]) == ("error", code)
    assert suggestion in result.data["suggestion"]
    assert [path.read_bytes() for path in workspace.iterdir()] == [PENGUINS.read_bytes()]


def test_very_long_figures_on_an_axis_are_slanted_so_that_they_do_not_overlap(report, workspace):
    (workspace / "large.csv").write_text("long,short\n900000000,3\n2500000000,8\n17000000000,4\n", "utf-8")
    assert report("large.csv").status == "success"
    long, short = Page((workspace / "report.html").read_text("utf-8")).images
    assert re.search(rb"rotate\(-30[^>]*>10,000,000,000<", long)
    assert b"rotate(-30" not in short


def test_a_ledger_gives_its_figures_whole_labels_and_plain_axes(report, workspace):
    label = "Nordrhein-Westfalen und angrenzende Gebiete"
    rows = f"{label};1.000.000,00 €\n{label};-   €\nSüd;5.000.000,00 €\n;6.000.000,00 €\n"
    (workspace / "sales.csv").write_text(f"Bericht;Stand: 31.12.2025\nRegion;Umsatz\n{rows}", "utf-8")
    result = report("sales.csv")
    assert (result.data["rows"], result.data["columns"]["Umsatz"]["mean"]) == (3, 2_000_000)
    page = Page((workspace / "report.html").read_text("utf-8"))
    assert len(result.data["warnings"]) == 3
    assert set(result.data["warnings"]) <= set(page.texts)
    histogram, bars = (" ".join(" ".join(ElementTree.fromstring(each).itertext()).split()) for each in page.images)
    assert "4,000,000" in histogram
    assert "1e6" not in histogram
    assert label in bars
    settled = report("sales.csv", chart="none", dash="missing", skip_lines=[3], keep_lines=[6])
    assert settled.data["columns"]["Umsatz"]["mean"] == 5_500_000
