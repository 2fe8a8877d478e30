"""Lines two motions up: in time by dynamic time warping, and on the floor by a turn and a shift.

The distance between point clouds is after Kovar, Gleicher and Pighin (2002).
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...errors import StimulusError
from .. import quaternions as quat

MAX_PAIRS = 25_000_000  # of frames, such as 5,000 against 5,000: each matrix of them takes 200 MB
_BLOCK = 256  # rows at once


class WarpPath(NamedTuple):
    """The cheapest path through a matrix of costs."""

    path: np.ndarray  # (steps, 2): a row and a column, neither of which ever goes back
    cost: float  # the sum over the path's cells


class FloorMove(NamedTuple):
    """A turn about the vertical through the origin, and then a shift along the floor."""

    radians: np.ndarray  # (...), anticlockwise from above
    shift: np.ndarray  # (..., 3)

    @property
    def turn(self) -> np.ndarray:
        return quat.about(quat.Y, self.radians)

    def applied(self, points: np.ndarray) -> np.ndarray:
        """Apply the move to (..., points, 3) positions."""
        return quat.rotate(self.turn[..., None, :], points) + self.shift[..., None, :]


def check_pair_count(rows: int, columns: int) -> None:
    """Raise an error if a cost matrix would be too large. Call this before making one."""
    if rows * columns > MAX_PAIRS:
        raise StimulusError(
            f"clips of {rows:,} and {columns:,} frames are too long to align: the limit is "
            f"{MAX_PAIRS:,} pairs of frames. Trim them with `start` and `end`."
        )


def time_warp(costs: np.ndarray) -> WarpPath:
    """Find the cheapest path from the first cell to the last (dynamic time warping).

    Each step advances a row, a column or both. The costs have to be finite.
    """
    check_pair_count(*costs.shape)
    totals = np.empty(costs.shape)
    totals[0] = np.cumsum(costs[0])
    for row in range(1, len(costs)):
        above, run = totals[row - 1], np.cumsum(costs[row])
        entered = costs[row] + np.minimum(above, np.append(np.inf, above[:-1]))
        # Steps along a row add up, so the best place to have entered it is a running minimum.
        totals[row] = run + np.minimum.accumulate(entered - run)
    path = [(len(costs) - 1, costs.shape[1] - 1)]
    while any(path[-1]):
        row, column = path[-1]
        before = ((row - 1, column - 1), (row - 1, column), (row, column - 1))
        path.append(min((cell for cell in before if min(cell) >= 0), key=totals.__getitem__))
    cells = np.array(path[::-1])
    return WarpPath(cells, float(costs[*cells.T].sum()))


def steady_warp(costs: np.ndarray, bend: float) -> np.ndarray:
    """Match a column to each row, with free ends, at half to twice the rows' pace.

    Each step off the diagonal costs `bend`. There are more than half as many columns as rows.
    """
    rows, columns = costs.shape
    check_pair_count(rows, columns)
    # Each row is counted once, so no way is cheaper for being shorter.
    totals, steps = np.full((rows + 1, columns + 2), np.inf), np.zeros(costs.shape, np.int8)
    totals[0], totals[1, 2:] = 0, costs[0]
    for row in range(1, rows):
        slow = totals[row - 1, 1:-1] + costs[row - 1] + bend
        ways = np.array([totals[row, 1:-1], totals[row, :-2] + bend, slow])
        steps[row], totals[row + 1, 2:] = ways.argmin(axis=0), costs[row] + ways.min(axis=0)
    column, found = int(totals[-1, 2:].argmin()), []
    while len(found) < rows:
        step = steps[rows - 1 - len(found), column]
        found += [column] * (2 if step == 2 else 1)
        column -= 2 if step == 1 else 1
    return np.array(found[::-1])


def trend(values: np.ndarray, frames: float) -> np.ndarray:
    """Smooth by a Gaussian of `frames`, padded so that a steady pace stays steady at the ends."""
    room = int(4 * frames) + 1
    sides = [(room, room)] + [(0, 0)] * (values.ndim - 1)
    longer = np.pad(values.astype(float), sides, "reflect", reflect_type="odd")
    return gaussian_filter1d(longer, frames, axis=0)[room:-room]


def floor_move(points: np.ndarray, onto: np.ndarray) -> FloorMove:
    """Return the least-squares move of (..., points, 3) onto as many others, in closed form."""
    (own, centre), (other, goal) = _on_floor(points), _on_floor(onto)
    radians = np.angle((other * own.conj()).sum(axis=-1))
    shift = goal - centre * np.exp(1j * radians)
    return FloorMove(radians, np.stack([shift.imag, np.zeros_like(radians), shift.real], axis=-1))


def cloud_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the RMS metres between each pair of point clouds, after the best `floor_move`.

    From (rows, points, 3) and (columns, points, 3) it gives (rows, columns).
    """
    check_pair_count(len(first), len(second))
    floors = [_on_floor(clouds)[0] for clouds in (first, second)]
    heights = [np.ascontiguousarray(clouds[..., 1]) for clouds in (first, second)]
    sizes = [(np.abs(f) ** 2 + h**2).sum(axis=1) for f, h in zip(floors, heights, strict=True)]
    distances = np.empty((len(first), len(second)))
    for rows in (slice(start, start + _BLOCK) for start in range(0, len(first), _BLOCK)):
        shared = np.abs(floors[0][rows].conj() @ floors[1].T) + heights[0][rows] @ heights[1].T
        squares = np.maximum(sizes[0][rows, None] + sizes[1] - 2 * shared, 0)
        distances[rows] = np.sqrt(squares / first.shape[1])
    return distances


def windows(positions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return a cloud for each frame, of the (frames, points, 3) at these frame offsets.

    The ends are held. Such clouds tell a limb that swings forwards from one that swings back.
    """
    frames = np.clip(np.arange(len(positions))[:, None] + offsets, 0, len(positions) - 1)
    return positions[frames].reshape(len(positions), -1, 3)


def _on_floor(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the centred points and their centre, as z + ix, so that a turn is a product."""
    flat = points[..., 2] + 1j * points[..., 0]
    centre = flat.mean(axis=-1)
    return flat - centre[..., None], centre
