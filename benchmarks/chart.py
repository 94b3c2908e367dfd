"""Draws the chart for the docs: each case's median, on a logarithmic scale."""

import math
from pathlib import Path

CHART = Path(__file__).resolve().parents[1] / "build" / "calls.svg"
LEFT, DECADE, ROW = 210, 140, 20


def draw(groups: dict[str, dict[str, float]], baseline: str) -> None:
    parts, y = [], 10
    for title, cases in groups.items():
        parts.append(f'<text x="10" y="{(y := y + ROW)}" font-weight="bold">{title}: median ms, log scale</text>')
        for name, ms in sorted(cases.items(), key=lambda case: case[1]):
            width, y = max(2, round(DECADE * math.log10(max(ms, 1)))), y + ROW
            colour = "#1a7f64" if name.startswith(("`runner", "library")) else "#333" if name == baseline else "#aaa"
            parts += [
                f'<text x="{LEFT - 8}" y="{y}" text-anchor="end">{name.replace("`", "")}</text>',
                f'<rect x="{LEFT}" y="{y - 12}" width="{width}" height="15" fill="{colour}"/>',
                f'<text x="{LEFT + width + 6}" y="{y}">{ms:.{int(ms < 100)}f}</text>',
            ]
        y += ROW
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{y}" font-family="sans-serif" font-size="13">'
    CHART.parent.mkdir(exist_ok=True)
    CHART.write_text("\n".join([head, '<rect width="100%" height="100%" fill="#fff"/>', *parts, "</svg>\n"]))
    print(f"The chart is in build/{CHART.name}.\n")
