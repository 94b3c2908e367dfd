"""Draws the charts, each as the bytes of an image."""

import io
import math
import textwrap
import unicodedata
import warnings
from collections.abc import Callable
from functools import partial

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import Formatter, MaxNLocator

MAX_BARS = 10
MAX_POINTS = 2000
MAX_LABEL_LINES = 12
LINE_INCHES = 0.15
BLUE, TEAL, ORANGE, INK, GREY = "#4678c8", "#3a9c94", "#d9730d", "#4a5565", "#e3e7ed"

Drawing = Callable[[Axes], None]

matplotlib.rcParams.update(
    {
        "text.parse_math": False,  # or a cell with two dollar signs would be read as TeX
        "svg.fonttype": "none",  # the browser sets the text, and it has fonts for every script
        "svg.hashsalt": "data-report",  # the same file gives the same report
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.spines.left": False,
        "axes.edgecolor": GREY,
        "axes.labelcolor": INK,
        "axes.axisbelow": True,
        "axes.grid": True,
        "axes.grid.axis": "y",
        "grid.color": GREY,
        "text.color": INK,
        "xtick.color": INK,
        "ytick.color": INK,
        "xtick.major.size": 0,
        "ytick.major.size": 0,
    }
)
warnings.filterwarnings("ignore", "Glyph .* missing from")


class PlainNumbers(Formatter):
    """Writes 1,500,000 in full, with no exponent or offset."""

    def __call__(self, value: float, position: int | None = None) -> str:
        return _plain(value, 12) if abs(value) > 1e-9 * max(map(abs, self.locs), default=0) else "0"


def plan(frame: pd.DataFrame, kind: str) -> list[tuple[str, Drawing]]:
    """The title of each chart that suits these columns, and how to draw it."""
    numbers = [column for _, column in frame.items() if column.dtype == float]
    # A column in which no value repeats has no counts worth drawing.
    groups = [column for _, column in frame.items() if column.dtype != float and column.dropna().duplicated().any()]
    labels = next((column for _, column in frame.items() if column.dtype != float and column.count()), None)
    counts: list[tuple[str, Drawing]] = [(f"Rows by {each.name}", partial(_counts, each)) for each in groups]
    match kind:
        case "scatter":
            return [(f"{y.name} against {numbers[0].name}", partial(_scatter, numbers[0], y)) for y in numbers[1:]]
        case "line":
            return [(f"{each.name}, in row order", partial(_line, each)) for each in numbers]
        case "box":
            return [(f"Spread of {each.name}", partial(_box, each)) for each in numbers]
        case "bar" if numbers and labels is not None:
            return [(f"Mean {each.name} by {labels.name}", partial(_means, each, labels)) for each in numbers]
        case "bar" if not numbers:
            return counts
        case "bar":
            return [(f"Rows by {each.name}", partial(_counts, each)) for each in numbers]
    histograms: list[tuple[str, Drawing]] = [(f"Distribution of {x.name}", partial(_histogram, x)) for x in numbers]
    return histograms + counts if kind == "auto" else histograms


def draw(drawing: Drawing, image_format: str) -> bytes:
    figure = Figure(figsize=(4.2, 2.7), layout="constrained")
    axes = figure.subplots()
    axes.xaxis.set_major_formatter(PlainNumbers())
    axes.yaxis.set_major_formatter(PlainNumbers())
    drawing(axes)
    widest = max((len(label.get_text()) for label in axes.get_xticklabels()), default=0)
    if widest > 7:  # long figures would run into each other
        axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    if widest > 10:
        axes.tick_params("x", labelrotation=30)
        for label in axes.get_xticklabels():
            label.set(horizontalalignment="right", rotation_mode="anchor")
    image = io.BytesIO()
    figure.savefig(image, format=image_format, dpi=130, metadata={"Date": None, "Creator": None})
    return image.getvalue()


def _histogram(column: pd.Series, axes: Axes) -> None:
    values = column.dropna()
    low, high = values.min(), values.max()
    is_whole = (values % 1 == 0).all()
    if is_whole and high - low < 25 and abs(high) < 1e9:  # a bar for each value, as for years or ratings
        counts = values.value_counts()
        axes.bar(counts.index, counts, color=BLUE)
    else:
        axes.hist(values, bins=20, color=BLUE, edgecolor="white", linewidth=0.6)
    axes.axvline(values.median(), color=ORANGE, linewidth=1.3, label="median")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0, borderpad=0, frameon=False)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=is_whole, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes.set_ylabel("rows")


def _counts(column: pd.Series, axes: Axes) -> None:
    _bars(column.value_counts(), axes)


def _means(column: pd.Series, labels: pd.Series, axes: Axes) -> None:
    _bars(column.groupby(labels).mean().dropna().sort_values(ascending=False), axes)


def _bars(values: pd.Series, axes: Axes) -> None:
    shown = values.head(MAX_BARS)
    bars = axes.barh(range(len(shown)), shown, height=0.65, color=TEAL)
    axes.bar_label(bars, [_plain(value, 4) for value in shown], padding=3)
    names = [_wrapped(str(label), 26) for label in shown.index]
    axes.set_yticks(range(len(shown)), names)
    lines = max((name.count("\n") + 1 for name in names), default=1)
    axes.figure.set_figheight(max(axes.figure.get_figheight(), len(names) * (lines + 0.5) * LINE_INCHES + 0.4))
    axes.set_xticks([])
    widest = max((len(_plain(value, 4)) for value in shown), default=0)
    axes.margins(
        x=max(0.2, widest * 0.06) * (3.5 if (shown < 0).any() else 1)
    )  # room for the figures, which go left of negative bars
    axes.invert_yaxis()
    axes.grid(False)
    axes.spines["bottom"].set_visible(False)
    if len(values) > MAX_BARS:
        axes.set_xlabel(f"the top {MAX_BARS} of {len(values):,}")


def _line(column: pd.Series, axes: Axes) -> None:
    values = column.dropna()
    axes.plot(values.index + 1, values, color=BLUE, linewidth=1.1, marker="." if len(values) < 50 else "")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes.set_xlabel("row")


def _box(column: pd.Series, axes: Axes) -> None:
    parts = axes.boxplot(column.dropna(), widths=0.4, patch_artist=True, boxprops={"facecolor": GREY})
    parts["medians"][0].set(color=ORANGE, linewidth=1.5)
    parts["fliers"][0].set(markersize=3, markeredgecolor=BLUE, rasterized=True)
    axes.set_xticks([])


def _scatter(x: pd.Series, y: pd.Series, axes: Axes) -> None:
    points = pd.DataFrame({"x": x, "y": y}).dropna()
    if len(points) > MAX_POINTS:
        axes.set_title(f"a sample of {MAX_POINTS:,} from {len(points):,} rows", loc="right", fontsize=9)
        points = points.sample(MAX_POINTS, random_state=0)
    axes.scatter(points["x"], points["y"], s=12, color=BLUE, alpha=0.6, linewidths=0)
    axes.set(xlabel=_wrapped(str(x.name), 44), ylabel=_wrapped(str(y.name), 30))


def _plain(value: float, digits: int) -> str:
    """The whole part in full, and decimals up to this many significant digits."""
    if not value or not 1e-12 < abs(value) < 1e21:
        return f"{value:.4g}"
    decimals = max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    text = f"{value:{',' if abs(value) >= 10_000 else ''}.{decimals}f}"  # so that a year looks like one
    return text.rstrip("0").rstrip(".") if decimals else text


def _wrapped(label: str, width: int) -> str:
    """On as many lines as it needs. Only a whole paragraph is cut short."""
    is_wide = any(unicodedata.east_asian_width(letter) == "W" for letter in label)
    return textwrap.fill(label, width // 2 if is_wide else width, max_lines=MAX_LABEL_LINES, placeholder="…")
