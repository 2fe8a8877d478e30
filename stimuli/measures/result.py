"""The result of an objective measure."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Measure:
    """One measure of a motion or a picture, with its course over time."""

    name: str  # such as "marker-distance"
    unit: str
    value: float | None  # None where it is not defined, and then the note says why
    times: np.ndarray | None = None  # seconds
    series: np.ndarray | None = None  # at those times, in the same unit; NaN where not defined
    note: str = ""


def over_time(
    name: str, unit: str, times: np.ndarray, series: np.ndarray, lack: str, squared: bool = False
) -> Measure:
    """Summarise a series by its mean or RMS. `lack` is the note if it is nowhere defined."""
    series = series.round(9)  # so that equal motions are 0 apart, not a rounding error
    if not (known := series[np.isfinite(series)]).size:
        return Measure(name, unit, None, note=lack)
    value = np.sqrt((known**2).mean()) if squared else known.mean()
    return Measure(name, unit, float(value), times, series)
