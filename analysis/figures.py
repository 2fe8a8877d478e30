"""The report's plots, as SVG."""

import io
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .curves import Interval
from .fitting import Fit
from .groups import Group
from .trials import Trial

MOST_POINTS = 40
MOST_TRACK_TRIALS = 3000

_INK, _GREY, _BLUE, _ORANGE = "#1f2933", "#7b8794", "#0b62a4", "#c8551b"
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "limen",  # the same data give the same file
    "text.parse_math": False,  # a dollar sign in a label is a dollar sign
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
    "axes.labelcolor": _INK,
    "axes.formatter.useoffset": False,
    "xtick.color": _GREY,
    "ytick.color": _GREY,
    "xtick.labelcolor": _INK,
    "ytick.labelcolor": _INK,
}


@contextmanager
def _plot(svg: io.BytesIO, large: bool) -> Iterator[Axes]:
    width, height = (4.6, 2.9) if large else (2.9, 1.9)
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser draws the text, with fonts that may well have the glyph.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(width, height))
        left, bottom = 0.6 / width, 0.45 / height
        axes = figure.add_axes((left, bottom, 1 - left - 0.15 / width, 1 - bottom - 0.08 / height))
        yield axes
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})


def _padded(limits: Interval) -> Interval:
    margin = (limits[1] - limits[0]) * 0.04 or 0.5
    return limits[0] - margin, limits[1] + margin


def curve_svg(
    group: Group, fit: Fit, limits: Interval, labels: tuple[str, str], large: bool
) -> bytes:
    """The share of 1s at each level, the fitted curve, and the PSE with its interval."""
    counts = group.counts.binned(MOST_POINTS)
    svg = io.BytesIO()
    with _plot(svg, large) as axes:
        if fit.forced_choice and fit.guess:
            axes.axhline(fit.guess, color=_GREY, linewidth=0.6, linestyle=":")
        if fit._estimate:
            levels = np.linspace(counts.levels[0], counts.levels[-1], 200)
            axes.plot(levels, fit._estimate.probability(levels), color=_BLUE, linewidth=1.6)
        area = (90 if large else 45) * counts.trials / max(counts.trials.max(), 8)
        shares = counts.yes / counts.trials
        axes.scatter(counts.levels, shares, np.maximum(area, 2), _INK, alpha=0.6, linewidths=0)
        if fit.pse is not None and fit.guess is not None and fit.lapse is not None:
            height = (1 + fit.guess - fit.lapse) / 2
            axes.plot([fit.pse] * 2, [-0.06, height], color=_BLUE, linewidth=0.8, linestyle="--")
            if ends := fit.interval["pse"]:
                axes.axvspan(*ends, color=_BLUE, alpha=0.12, linewidth=0)
        axes.set(xlim=_padded(limits), ylim=(-0.06, 1.06), xlabel=labels[0], ylabel=labels[1])
        axes.set_yticks([0, 0.25, 0.5, 0.75, 1] if large else [0, 0.5, 1])
        axes.xaxis.set_major_locator(MaxNLocator(6 if large else 4, steps=[1, 2, 2.5, 5, 10]))
    return svg.getvalue()


def tracks_svg(group: Group, fit: Fit, limits: Interval, label: str, large: bool) -> bytes | None:
    """Each staircase's level trial by trial, if the group has staircases."""
    tracks: dict[object, list[Trial]] = defaultdict(list)
    for trial in group.trials:
        if trial.track and trial.source.recorded:
            tracks[trial.source, trial.run, trial.track].append(trial)
    if not 0 < sum(map(len, tracks.values())) <= MOST_TRACK_TRIALS:
        return None
    svg = io.BytesIO()
    with _plot(svg, large) as axes:
        if fit.pse is not None:
            axes.axhline(fit.pse, color=_BLUE, linewidth=0.8, linestyle="--")
        size = 4 if large else 2.6
        for trials in tracks.values():
            colour = _ORANGE if trials[0].track == "descending" else _INK
            levels, yes, turned = np.array([(t.level, t.yes, t.reversal) for t in trials]).T
            numbers = np.arange(1, len(trials) + 1)
            axes.plot(numbers, levels, color=colour, linewidth=0.7)
            for chosen, fill, scale in ((turned, "none", 2.1), (yes, colour, 1), (1 - yes, "w", 1)):
                x, y = numbers[chosen > 0], levels[chosen > 0]
                axes.plot(x, y, "o", ms=size * scale, mfc=fill, mec=colour, mew=0.6)
        axes.set(ylim=_padded(limits), xlabel="Trial of the track", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(6 if large else 4, integer=True))
        axes.yaxis.set_major_locator(MaxNLocator(5 if large else 3, steps=[1, 2, 5, 10]))
    return svg.getvalue()
