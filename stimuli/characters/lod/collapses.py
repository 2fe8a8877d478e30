"""Order a mesh's edge collapses, once for all its levels of detail.

Each collapse merges a point (see `welding`) into a neighbour. A "paint" is a point's texture
coordinates, colour, part and surface, so a point on a seam has several.

A cost is an area times a squared distance, on a mesh of size 1. It is measured on the surface as
simplified so far, and a merge preserves the volume, so that errors do not add up to shrinking (the
two ideas of Lindstrom and Turk's memoryless simplification).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..mesh import Mesh
from ..vectors import face_normals, sum_by_label
from .welding import expand_runs, group_rows, non_degenerate, points_of, size_of, skin_coordinates

# The weight of each kind of change, relative to moving off the surface.
_OUTLINE = 1.0  # moving an open edge sideways
_SEAM = 0.1  # moving a seam of the texture or the colours sideways
_COLOUR = 0.01**2  # a change from black to full is like a hundredth of the mesh's size
_BENDING = 0.05  # a longer triangle across a change of skin weights
_LENGTH = 1e-4  # any longer triangle, so that a flat area thins out evenly
_LOST_AREA = 0.1
_CONTRAST = 0.03**2  # area that is lost, of a colour unlike that around it
_STRETCHED_PAINT = 0.1  # a side of a seam that has nothing to merge with
_PINCH = 0.1  # a tube or a hole that closes
_FOLD = 5.0  # a triangle that turns over

_CANDIDATE_EDGES = 3  # per point, whose full cost is computed
_CANDIDATE_SHARE = 0.5  # the fraction of the points for which that is done

NEVER = np.iinfo(np.int64).max

_NEARBY = 0.02  # of the mesh's size
_MIN_ROUND_SHARE = 0.07  # of the points; with a tolerance, fewer merges are not worth a round

# A round takes merges up to the first quantile of cost, and up to this ratio times the second.
_ROUND_QUANTILE, _CHEAP_QUANTILE, _MAX_COST_RATIO = 0.6, 0.2, 4.0


@dataclass(frozen=True)
class Merges:
    """The best merge of each candidate point, the cheapest first."""

    sources: np.ndarray
    targets: np.ndarray
    costs: np.ndarray
    shifts: np.ndarray  # of each target, to preserve the volume


@dataclass(frozen=True)
class PointData:
    """The properties of each point, and of each paint, that the costs depend on."""

    positions: np.ndarray  # merges move them
    skin: np.ndarray
    contrasts: np.ndarray  # the squared difference of its colour from all that lies around it
    tolerances: np.ndarray  # the distance by which its merge may change the surface
    colours: np.ndarray  # of the paints


def best_merges(data: PointData, triangles: np.ndarray, paints: np.ndarray) -> Merges:
    """Find the cheapest merges, given the point and the paint at each triangle's corners."""
    positions, skin, colours, count = data.positions, data.skin, data.colours, len(data.positions)
    here, ahead, behind = (np.roll(triangles, -turn, axis=1).ravel() for turn in range(3))
    paint, paint_ahead = paints.ravel(), np.roll(paints, -1, axis=1).ravel()
    sides = positions[ahead] - positions[here]
    across = np.cross(sides[::3], sides[1::3]) / 2
    areas = _lengths(across)
    normals = np.repeat(across / np.maximum(areas, 1e-30)[:, None], 3, axis=0)
    across, areas = np.repeat(across, 3, axis=0), np.repeat(areas, 3)
    around = np.bincount(here, areas, count)

    edges = np.sort(here * count + ahead)
    open_edge = ~_among(ahead * count + here, edges)
    painted = np.sort(paint * len(colours) + paint_ahead)
    seam = np.flatnonzero(open_edge | ~_among(paint_ahead * len(colours) + paint, painted))
    walls = np.cross(sides[seam], normals[seam])
    walls *= np.sqrt(np.where(open_edge[seam], _OUTLINE, _SEAM))[:, None]
    planes = np.concatenate([normals * np.sqrt(areas)[:, None], walls, walls])
    owners = np.concatenate([here, here[seam], ahead[seam]])

    # An open edge belongs to one triangle, so its other direction has to be added.
    sources, targets = np.r_[here, ahead[open_edge]], np.r_[ahead, here[open_edge]]
    steps = np.concatenate([sides, -sides[open_edge]])
    tints = _squares(colours[paint_ahead] - colours[paint])
    spans = _squares(steps)
    costs = spans * (_LENGTH + _BENDING * _squares(skin[targets] - skin[sources]))
    costs = around[sources] * (costs + _COLOUR * np.r_[tints, tints[open_edge]])
    for i, j in zip(*np.triu_indices(3), strict=True):
        quadric = np.bincount(owners, planes[:, i] * planes[:, j], count) * (1 + (i != j))
        costs += quadric[sources] * steps[:, i] * steps[:, j]

    allowed = (around + 1e-30) * data.tolerances**2
    free = np.flatnonzero(costs < allowed[sources])
    tried = free[_promising(sources[free], costs[free])]
    sources, targets, steps, spans, costs = (
        column[tried] for column in (sources, targets, steps, spans, costs)
    )
    merge, corner = _fans(here, sources, count)

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(merge, values, len(sources))

    target, before = targets[merge], across[corner]
    removed = (ahead[corner] == target) | (behind[corner] == target)
    after = (
        np.cross(
            positions[ahead[corner]] - positions[target],
            positions[behind[corner]] - positions[target],
        )
        / 2
    )
    grown = _lengths(after)
    folded = ~removed & (_dots(after, normals[corner]) <= 0.2 * grown) & (areas[corner] > 1e-16)
    pinched = total(_among(target * count + ahead[corner], edges)) > total(removed)
    merging = np.sort(merge[removed] * len(colours) + paint[corner[removed]])
    stranded = ~_among(merge * len(colours) + paint[corner], merging)
    # Small pieces, such as the hairs of an eyebrow, matter by their colour and not by their shape.
    lost_area = np.abs(total(grown) - around[sources])
    costs += lost_area * (_LOST_AREA * lost_area + _CONTRAST * data.contrasts[sources])
    costs += spans * total(areas[corner] * (_FOLD * folded + _STRETCHED_PAINT * stranded))
    costs += spans * around[sources] * _PINCH * pinched

    # The target moves along the normal of its new triangles, which changes the volume the fastest.
    outwards = sum_by_label(here, across, count)
    lost = -_dots(outwards[sources], steps)
    changes = after - before * removed[:, None]
    normal = outwards[targets] + sum_by_label(merge, changes, len(sources))
    # At a thin tip there is no such normal, and at an open edge no volume.
    damping = (0.1 * (around[sources] + around[targets])) ** 2 + 1e-60
    shifts = normal * (lost / np.maximum(_squares(normal), damping))[:, None]
    shifts *= np.minimum(1, 0.4 * np.sqrt(spans / (_squares(shifts) + 1e-60)))[:, None]
    shifts[np.isin(targets, here[open_edge])] = 0

    # In single precision, so that a machine's last bit seldom breaks a tie.
    order = np.argsort(costs.astype(np.float32), kind="stable")
    order = order[(costs < allowed[sources])[order]]
    best = order[np.sort(np.unique(sources[order], return_index=True)[1])]
    return Merges(sources[best], targets[best], costs[best], shifts[best])


def _promising(sources: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Select the few cheapest edges of the points whose cheapest edges cost least."""
    bits = np.maximum(costs, 0).astype(np.float32).view(np.int32)  # these sort as the costs do
    order = np.argsort(sources << 32 | bits, kind="stable")
    firsts = np.flatnonzero(np.diff(sources[order], prepend=-1))
    point, rank = expand_runs(np.diff(firsts, append=len(order)))
    cheapest = bits[order[firsts]]
    max_cost = np.sort(np.r_[0, cheapest])[int(_CANDIDATE_SHARE * (len(firsts) + 1))]
    return order[(cheapest[point] <= max_cost) & (rank < _CANDIDATE_EDGES)]


def _fans(corners: np.ndarray, points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """List the corners at each of these points, as (index into `points`, corner number)."""
    sizes = np.bincount(corners, minlength=count)
    starts, (which, within) = (np.cumsum(sizes) - sizes)[points], expand_runs(sizes[points])
    return which, np.argsort(corners, kind="stable")[starts[which] + within]


def _among(keys: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    return ordered.take(np.searchsorted(ordered, keys), mode="clip") == keys


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", a, b)


def _squares(vectors: np.ndarray) -> np.ndarray:
    return _dots(vectors, vectors)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(_squares(vectors))


@dataclass(frozen=True)
class CornerAttribute:
    """Values that triangles' corners share, such as points or normals, and how they merge."""

    corners: np.ndarray  # (triangles, 3): the value at each corner of the full mesh
    vertices: np.ndarray  # for each value, a stored vertex that has it
    successors: np.ndarray  # for each value, the one that it merges into
    steps: np.ndarray  # for each value, the step at which it merges

    @classmethod
    def of(cls, triangles: np.ndarray, *keys: np.ndarray) -> "CornerAttribute":
        """Give one value to all the corners whose keys are equal."""
        firsts, labels = group_rows(*(key.ravel() for key in keys))
        successors, steps = np.arange(len(firsts)), np.full(len(firsts), NEVER)
        return cls(labels.reshape(-1, 3), triangles.ravel()[firsts], successors, steps)

    def after(self, steps: int) -> np.ndarray:
        """Return the value that each value has merged into after this many steps."""
        successors = np.where(self.steps < steps, self.successors, np.arange(len(self.successors)))
        while not np.array_equal(later := successors[successors], successors):
            successors = later
        return successors


@dataclass(frozen=True, eq=False)
class Collapses:
    """A sequence of merges, each of one point into a neighbour. A seam's sides merge together."""

    points: CornerAttribute
    paints: CornerAttribute  # a point's texture coordinates, colour, part and surface
    normals: CornerAttribute
    copies: CornerAttribute  # the stored vertices, so that a level splits points as the mesh does
    ends: np.ndarray  # for each triangle, the step at which it goes
    targets: np.ndarray  # for each step, the point that stays
    shifts: np.ndarray  # for each step, how that point moves
    left: np.ndarray  # the number of points before each step

    def steps_to(self, share: float) -> int:
        """Return the number of steps that leaves closest to this fraction of the points."""
        return int(np.argmin(np.abs(self.left - share * self.left[0])))


def collapses(mesh: Mesh, parts: ArrayLike = 0, tolerance: ArrayLike = np.inf) -> Collapses:
    """Collapse to the last triangle, or until most merges exceed their vertex's `tolerance`.

    `parts` labels the vertices, and no two labels are merged.
    """
    parts, tolerance = (np.broadcast_to(one, len(mesh.vertices)) for one in (parts, tolerance))
    stored = mesh.triangles
    point = points_of(mesh)[stored]
    uvs = [] if mesh.uvs is None else [mesh.uvs.round(5)]
    paint = group_rows(parts, mesh.colours.round(3), *uvs)[1][stored]
    surface = np.zeros(len(stored)) if mesh.surface_of is None else mesh.surface_of
    attributes = points, paints, _, _ = (
        CornerAttribute.of(stored, point),
        CornerAttribute.of(stored, point, paint, np.repeat(surface, 3)),
        CornerAttribute.of(stored, point, group_rows(mesh.normals.round(3))[1][stored]),
        CornerAttribute.of(stored, stored),
    )
    size, skin, contrasts = size_of(mesh), skin_coordinates(mesh), _contrasts(mesh)
    positions, colours = mesh.vertices[points.vertices] / size, mesh.colours[paints.vertices]
    own = (values[points.vertices] for values in (skin, contrasts, tolerance / size))
    data = PointData(positions, *own, colours=colours)

    alive = np.flatnonzero(non_degenerate(points.corners))
    corners = [attribute.corners[alive] for attribute in attributes]
    ends, last_used = np.full(len(stored), -1), np.full(len(positions), -1)
    targets, shifts, done = [np.zeros(0, dtype=int)], [np.zeros((0, 3))], 0
    too_few = _MIN_ROUND_SHARE * len(positions) if np.isfinite(tolerance).all() else 0
    while len(alive):
        merges = best_merges(data, corners[0], corners[1])
        if len(merges.costs) <= too_few:
            break
        chosen = _independent(merges, corners[0], len(positions))
        step, successor = np.full(len(positions), NEVER), np.full(len(positions), -1)
        step[merges.sources[chosen]] = done + np.arange(len(chosen))
        successor[merges.sources[chosen]] = merges.targets[chosen]
        positions[merges.targets[chosen]] += merges.shifts[chosen]
        targets.append(merges.targets[chosen])
        shifts.append(merges.shifts[chosen] * size)
        done += len(chosen)

        # A triangle goes if it has a merging edge, and that edge says which values merge.
        before = corners[0]
        face, source, target = np.nonzero(successor[before][:, :, None] == before[:, None, :])
        when = step[before[face, source]]
        corners = [
            _record_merges(attribute, now, now[face, source], now[face, target], when)
            for attribute, now in zip(attributes, corners, strict=True)
        ]
        ends[alive[face]] = when
        np.maximum.at(last_used, before[face], when[:, None])
        alive, corners = np.delete(alive, face), [np.delete(now, face, axis=0) for now in corners]

    ends[alive], last_used[corners[0]] = NEVER, done
    going = np.bincount(last_used[last_used >= 0], minlength=max(done, 1))
    left = np.cumsum(going[::-1])[::-1]
    return Collapses(*attributes, ends, np.concatenate(targets), np.concatenate(shifts), left)


def _contrasts(mesh: Mesh) -> np.ndarray:
    """Return the squared difference of each vertex's colour from the local mean."""
    areas = np.linalg.norm(face_normals(mesh.vertices, mesh.triangles), axis=1)
    areas = np.bincount(mesh.triangles.ravel(), np.repeat(areas, 3), len(mesh.vertices)) + 1e-30
    cells = group_rows((mesh.vertices / (_NEARBY * size_of(mesh))).round())[1]
    means = [np.bincount(cells, areas * c) / np.bincount(cells, areas) for c in mesh.colours.T]
    return np.sum((mesh.colours - np.transpose(means)[cells]) ** 2, axis=1)


def _independent(merges: Merges, triangles: np.ndarray, count: int) -> np.ndarray:
    """Select the cheapest merges that do not affect each other."""
    costs = merges.costs
    max_cost = min(
        costs[int(_ROUND_QUANTILE * len(costs))],
        _MAX_COST_RATIO * costs[int(_CHEAP_QUANTILE * len(costs))],
    )
    considered = max(np.count_nonzero(costs <= max_cost), int(_CHEAP_QUANTILE * len(costs)) + 1)
    pairs = np.repeat(triangles.ravel(), 2), triangles[:, [1, 2, 2, 0, 0, 1]].ravel()
    links = sparse.csr_array((np.ones(len(pairs[0]), dtype=bool), pairs), shape=(count, count))
    starts, busy, chosen = links.indptr, np.zeros(count, dtype=bool), []
    sources, targets = merges.sources[:considered].tolist(), merges.targets[:considered].tolist()
    for number, (source, target) in enumerate(zip(sources, targets, strict=True)):
        if not (busy[source] or busy[target]):
            chosen.append(number)
            busy[links.indices[starts[source] : starts[source + 1]]] = busy[source] = True
    return np.array(chosen)


def _record_merges(
    attribute: CornerAttribute,
    corners: np.ndarray,
    values: np.ndarray,
    successors: np.ndarray,
    steps: np.ndarray,
) -> np.ndarray:
    """Record these merges, and return the new corners.

    A value with two successors, at the end of a seam, stays as it is.
    """
    attribute.successors[values], attribute.steps[values] = successors, steps
    torn = values[attribute.successors[values] != successors]
    attribute.successors[torn], attribute.steps[torn] = torn, NEVER
    return attribute.successors[corners]
