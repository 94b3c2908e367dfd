"""Summarises a CSV file in a report of one file."""

import logging
from pathlib import Path
from typing import Any

import pandas as pd
from figures import describe, typed
from page import Report, as_html, as_markdown
from problem import Problem, clipped
from table import read_table

try:
    import charts
except Exception:  # the tables do not need matplotlib
    logging.exception("Charts are not available")
    charts = None  # type: ignore[assignment]

MAX_CHARTS = 12
WARNINGS_IN_SUMMARY = 3


def report(
    file: str,
    columns: list[str] | None = None,
    chart: str = "auto",
    output: str = "report.html",
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header_line: int | None = None,
    skip_lines: list[int] | None = None,
    keep_lines: list[int] | None = None,
    dash: str | None = None,
) -> dict[str, Any]:
    source, target = Path(file), Path(output)
    if not source.is_file():
        raise Problem(f"There is no file {file!r}.", "Give its path, relative to the workspace.", "not_found")
    if target.resolve() == source.resolve():
        raise Problem("The report would overwrite the file that it describes.", "Choose another `output`.")
    is_markdown = target.suffix.lower() in (".md", ".markdown")

    table = read_table(source.read_bytes(), encoding, separator, header_line, skip_lines or (), keep_lines or ())
    frame, number_warnings = typed(table, columns, decimal, dash)
    figures = {name: describe(column) for name, column in frame.items()}
    images, chart_warnings = _draw(frame, chart, "png" if is_markdown else "svg")
    warnings = table.warnings + number_warnings + chart_warnings

    content = Report(source.name, len(frame), figures, images, warnings)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(as_markdown(content) if is_markdown else as_html(content), "utf-8")

    data = {"rows": len(frame), "columns": figures, "output": output, "charts": len(images), "warnings": warnings}
    return {"status": "success", "data": data, "summary": _summary(content, output)}


def _draw(frame: pd.DataFrame, kind: str, image_format: str) -> tuple[list[tuple[str, bytes]], list[str]]:
    """The charts that could be drawn, and warnings about the rest."""
    if kind == "none":
        return [], []
    if charts is None:
        return [], ["The charts could not be drawn, because matplotlib did not load. The tables are complete."]
    planned = charts.plan(frame, kind)
    images, failures, warnings = [], [], []
    for title, drawing in planned[:MAX_CHARTS]:
        try:
            images.append((clipped(title, 600), charts.draw(drawing, image_format)))
        except Exception as error:
            logging.exception("A chart failed")
            failures.append(f"{clipped(title)!r}: {clipped(str(error) or type(error).__name__, 120)}")
    if failures:
        warnings.append(
            f"{_count(len(failures), 'chart')} could not be drawn ({failures[0]}). The tables are complete."
        )
    if not planned:
        warnings.append(f"There are no charts, because too few columns hold numbers for chart: {kind}.")
    if len(planned) > MAX_CHARTS:
        warnings.append(f"Only the first {MAX_CHARTS} of {len(planned):,} charts were drawn; choose with `columns`.")
    return images, warnings


def _summary(content: Report, output: str) -> str:
    sentences = [
        f"Summarised {_count(content.rows, 'row')} in {_count(len(content.columns), 'column')} "
        f"and wrote {output} with {_count(len(content.charts), 'chart')}.",
        *content.warnings[:WARNINGS_IN_SUMMARY],
    ]
    if len(content.warnings) > WARNINGS_IN_SUMMARY:
        sentences.append("More warnings are in data.warnings.")
    return " ".join(sentences)


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
