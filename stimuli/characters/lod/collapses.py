"""The order in which a mesh loses its points, worked out once for all its levels of detail.

What it would cost to merge each point of a surface into one of its neighbours.

A cost is an area times a squared distance, on a mesh of size 1. It is judged on the surface as it
is by then, and a merge keeps the volume, so that errors do not add up to shrinking (the two ideas
of Lindstrom and Turk's memoryless simplification).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..mesh import Mesh
from .welding import across, counted, groups, points_of, size_of, skin_traits, whole

# What each kind of change counts for, beside leaving the surface.
_OUTLINE = 1.0  # moving an open edge sideways
_SEAM = 0.1  # moving a seam of the texture or the colours sideways
_COLOUR = 0.01**2  # a change from black to full is like a hundredth of the mesh's size
_BENDING = 0.05  # a longer triangle across a change of skin weights
_LENGTH = 1e-4  # any longer triangle, so that a flat area thins out evenly
_LOST_AREA = 0.1
_STANDING_OUT = 0.03**2  # area that is lost, of a colour unlike that around it
_STRETCHED_PAINT = 0.1  # a side of a seam that has nothing to merge with
_PINCH = 0.1  # a tube or a hole that closes
_FOLD = 5.0  # a triangle that turns over

_TRIED = 3  # neighbours of each point for which the triangles around it are looked at
_JUDGED = 0.5  # the share of the points, the most promising, for which that is done

NEVER = np.iinfo(np.int64).max

_NEARBY = 0.02  # of the mesh's size
_LAST_FEW = 0.07  # of the points: within a tolerance, fewer merges are not worth another round

# A round takes merges up to this place among those judged, and none far dearer than its first few.
_ROUND, _FIRST_FEW, _DEARER = 0.6, 0.2, 4.0


@dataclass(frozen=True)
class Merges:
    """The best merge of each of the more promising points, the cheapest first."""

    sources: np.ndarray
    targets: np.ndarray
    costs: np.ndarray
    shifts: np.ndarray  # of each target, to make up the volume


@dataclass(frozen=True)
class Traits:
    """What is known of each point, and of each paint."""

    places: np.ndarray  # merges move them
    skin: np.ndarray
    contrasts: np.ndarray  # the squared difference of its colour from all that lies around it
    tolerances: np.ndarray  # the distance by which its merge may change the surface
    colours: np.ndarray  # of the paints


def best_merges(traits: Traits, triangles: np.ndarray, paints: np.ndarray) -> Merges:
    """For triangles whose corners are at these points, and have these paints."""
    places, skin, colours, count = traits.places, traits.skin, traits.colours, len(traits.places)
    here, ahead, behind = (np.roll(triangles, -turn, axis=1).ravel() for turn in range(3))
    paint, paint_ahead = paints.ravel(), np.roll(paints, -1, axis=1).ravel()
    sides = places[ahead] - places[here]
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

    allowed = (around + 1e-30) * traits.tolerances**2
    free = np.flatnonzero(costs < allowed[sources])
    tried = free[_promising(sources[free], costs[free])]
    sources, targets, steps, spans, costs = (
        column[tried] for column in (sources, targets, steps, spans, costs)
    )
    merge, corner = _fans(here, sources, count)

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(merge, values, len(sources))

    target, before = targets[merge], across[corner]
    dying = (ahead[corner] == target) | (behind[corner] == target)
    after = (
        np.cross(places[ahead[corner]] - places[target], places[behind[corner]] - places[target])
        / 2
    )
    grown = _lengths(after)
    folded = ~dying & (_dots(after, normals[corner]) <= 0.2 * grown) & (areas[corner] > 1e-16)
    pinched = total(_among(target * count + ahead[corner], edges)) > total(dying)
    merging = np.sort(merge[dying] * len(colours) + paint[corner[dying]])
    stranded = ~_among(merge * len(colours) + paint[corner], merging)
    # Small pieces, such as the hairs of an eyebrow, matter by their colour and not by their shape.
    lost_area = np.abs(total(grown) - around[sources])
    costs += lost_area * (_LOST_AREA * lost_area + _STANDING_OUT * traits.contrasts[sources])
    costs += spans * total(areas[corner] * (_FOLD * folded + _STRETCHED_PAINT * stranded))
    costs += spans * around[sources] * _PINCH * pinched

    # The target moves along the normal of its new triangles, which changes the volume the fastest.
    outwards = np.stack([np.bincount(here, axis, count) for axis in across.T], axis=1)
    lost = -_dots(outwards[sources], steps)
    changes = after - before * dying[:, None]
    normal = outwards[targets] + np.stack([total(axis) for axis in changes.T], axis=1)
    # At a thin tip there is no such normal, and at an open edge no volume.
    damping = (0.1 * (around[sources] + around[targets])) ** 2 + 1e-60
    shifts = normal * (lost / np.maximum(_squares(normal), damping))[:, None]
    shifts *= np.minimum(1, 0.4 * np.sqrt(spans / (_squares(shifts) + 1e-60)))[:, None]
    shifts[np.isin(targets, here[open_edge])] = 0

    # In single precision, so that a machine's last bit seldom decides between twins.
    order = np.argsort(costs.astype(np.float32), kind="stable")
    order = order[(costs < allowed[sources])[order]]
    best = order[np.sort(np.unique(sources[order], return_index=True)[1])]
    return Merges(sources[best], targets[best], costs[best], shifts[best])


def _promising(sources: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The few cheapest edges of each of the points whose cheapest is cheap."""
    bits = np.maximum(costs, 0).astype(np.float32).view(np.int32)  # these sort as the costs do
    order = np.argsort(sources << 32 | bits, kind="stable")
    firsts = np.flatnonzero(np.diff(sources[order], prepend=-1))
    point, rank = counted(np.diff(firsts, append=len(order)))
    cheapest = bits[order[firsts]]
    dearest = np.sort(np.r_[0, cheapest])[int(_JUDGED * (len(firsts) + 1))]
    return order[(cheapest[point] <= dearest) & (rank < _TRIED)]


def _fans(corners: np.ndarray, points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Every corner that is at one of these points: which of them it is at, and its number."""
    sizes = np.bincount(corners, minlength=count)
    starts, (which, within) = (np.cumsum(sizes) - sizes)[points], counted(sizes[points])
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
class Family:
    """Values that triangles' corners share, such as points or normals, and how they merge."""

    corners: np.ndarray  # (triangles, 3): the value at each corner of the full mesh
    vertices: np.ndarray  # for each value, a stored vertex that has it
    heirs: np.ndarray  # for each value, the one that it merges into,
    steps: np.ndarray  # and at which step

    @classmethod
    def of(cls, triangles: np.ndarray, *keys: np.ndarray) -> "Family":
        """One value for all the corners whose keys are equal."""
        firsts, labels = groups(*(key.ravel() for key in keys))
        heirs, steps = np.arange(len(firsts)), np.full(len(firsts), NEVER)
        return cls(labels.reshape(-1, 3), triangles.ravel()[firsts], heirs, steps)

    def after(self, steps: int) -> np.ndarray:
        """What each value has become."""
        heirs = np.where(self.steps < steps, self.heirs, np.arange(len(self.heirs)))
        while not np.array_equal(later := heirs[heirs], heirs):
            heirs = later
        return heirs


@dataclass(frozen=True, eq=False)
class Collapses:
    """Each step merges one point into a neighbour. Both sides of a seam go together."""

    points: Family
    paints: Family  # a point's texture coordinates, colour, part and surface
    normals: Family
    copies: Family  # the stored vertices, so that a level stores its points as the full mesh does
    ends: np.ndarray  # for each triangle, the step at which it goes
    targets: np.ndarray  # for each step, the point that stays,
    shifts: np.ndarray  # and how it moves
    left: np.ndarray  # the number of points before each step

    def steps_to(self, share: float) -> int:
        """After how many steps the nearest to this share of the points is left."""
        return int(np.argmin(np.abs(self.left - share * self.left[0])))


def collapses(mesh: Mesh, parts: ArrayLike = 0, tolerance: ArrayLike = np.inf) -> Collapses:
    """Down to the last triangle, or until most merges would exceed their vertex's `tolerance`.

    `parts` labels the vertices, and no two labels are merged.
    """
    parts, tolerance = (np.broadcast_to(one, len(mesh.vertices)) for one in (parts, tolerance))
    stored = mesh.triangles
    point = points_of(mesh)[stored]
    uvs = [] if mesh.uvs is None else [mesh.uvs.round(5)]
    paint = groups(parts, mesh.colours.round(3), *uvs)[1][stored]
    surface = np.zeros(len(stored)) if mesh.surface_of is None else mesh.surface_of
    families = points, paints, _, _ = (
        Family.of(stored, point),
        Family.of(stored, point, paint, np.repeat(surface, 3)),
        Family.of(stored, point, groups(mesh.normals.round(3))[1][stored]),
        Family.of(stored, stored),
    )
    size, skin, contrasts = size_of(mesh), skin_traits(mesh), _contrasts(mesh)
    places, colours = mesh.vertices[points.vertices] / size, mesh.colours[paints.vertices]
    own = (values[points.vertices] for values in (skin, contrasts, tolerance / size))
    traits = Traits(places, *own, colours=colours)

    alive = np.flatnonzero(whole(points.corners))
    corners = [family.corners[alive] for family in families]
    ends, last_used = np.full(len(stored), -1), np.full(len(places), -1)
    targets, shifts, done = [np.zeros(0, dtype=int)], [np.zeros((0, 3))], 0
    too_few = _LAST_FEW * len(places) * np.isfinite(tolerance).all()
    while len(alive):
        merges = best_merges(traits, corners[0], corners[1])
        if len(merges.costs) <= too_few:
            break
        chosen = _apart(merges, corners[0], len(places))
        step, heir = np.full(len(places), NEVER), np.full(len(places), -1)
        step[merges.sources[chosen]] = done + np.arange(len(chosen))
        heir[merges.sources[chosen]] = merges.targets[chosen]
        places[merges.targets[chosen]] += merges.shifts[chosen]
        targets.append(merges.targets[chosen])
        shifts.append(merges.shifts[chosen] * size)
        done += len(chosen)

        # A triangle goes if it has a merging edge, and that edge says which values merge.
        before = corners[0]
        face, source, target = np.nonzero(heir[before][:, :, None] == before[:, None, :])
        when = step[before[face, source]]
        corners = [
            _merged(family, now, now[face, source], now[face, target], when)
            for family, now in zip(families, corners, strict=True)
        ]
        ends[alive[face]] = when
        np.maximum.at(last_used, before[face], when[:, None])
        alive, corners = np.delete(alive, face), [np.delete(now, face, axis=0) for now in corners]

    ends[alive], last_used[corners[0]] = NEVER, done
    going = np.bincount(last_used[last_used >= 0], minlength=max(done, 1))
    left = np.cumsum(going[::-1])[::-1]
    return Collapses(*families, ends, np.concatenate(targets), np.concatenate(shifts), left)


def _contrasts(mesh: Mesh) -> np.ndarray:
    """The squared difference of each vertex's colour from the mean of the surface nearby."""
    areas = np.linalg.norm(across(mesh.vertices, mesh.triangles), axis=1)
    areas = np.bincount(mesh.triangles.ravel(), np.repeat(areas, 3), len(mesh.vertices)) + 1e-30
    cells = groups((mesh.vertices / (_NEARBY * size_of(mesh))).round())[1]
    means = [np.bincount(cells, areas * c) / np.bincount(cells, areas) for c in mesh.colours.T]
    return np.sum((mesh.colours - np.transpose(means)[cells]) ** 2, axis=1)


def _apart(merges: Merges, triangles: np.ndarray, count: int) -> np.ndarray:
    """The cheapest merges that do not disturb each other."""
    costs = merges.costs
    dearest = min(costs[int(_ROUND * len(costs))], _DEARER * costs[int(_FIRST_FEW * len(costs))])
    considered = max(np.count_nonzero(costs <= dearest), int(_FIRST_FEW * len(costs)) + 1)
    pairs = np.repeat(triangles.ravel(), 2), triangles[:, [1, 2, 2, 0, 0, 1]].ravel()
    links = sparse.csr_array((np.ones(len(pairs[0]), dtype=bool), pairs), shape=(count, count))
    starts, busy, chosen = links.indptr, np.zeros(count, dtype=bool), []
    sources, targets = merges.sources[:considered].tolist(), merges.targets[:considered].tolist()
    for number, (source, target) in enumerate(zip(sources, targets, strict=True)):
        if not (busy[source] or busy[target]):
            chosen.append(number)
            busy[links.indices[starts[source] : starts[source + 1]]] = busy[source] = True
    return np.array(chosen)


def _merged(
    family: Family, corners: np.ndarray, values: np.ndarray, heirs: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """Records these merges. A value with two heirs, at the end of a seam, goes along as it is."""
    family.heirs[values], family.steps[values] = heirs, steps
    torn = values[family.heirs[values] != heirs]
    family.heirs[torn], family.steps[torn] = torn, NEVER
    return family.heirs[corners]
