"""Ten times the vertices, and ten times the crowd."""

from itertools import count
from pathlib import Path

import numpy as np

from .drawing import frame_times, moments, player, renderer, screen_size
from .kinds import Job, Scaling, Timed
from .worker import clock

_QUICK_VERTICES, _QUICK_WALKERS = 40, 2


def _write_model(path: Path, vertices: int, seed: int) -> None:
    """A ring, bumpy in its own way so that nothing worked out for another serves it."""
    around = max(n for n in range(1, int(vertices**0.5) + 1) if not vertices % n)
    grid = np.arange(vertices).reshape(around, -1)
    small, large = (np.indices(grid.shape).T * 2 * np.pi / grid.shape).T
    tube = 0.3 + 0.03 * np.sin(5 * large + seed) * np.cos(3 * small)
    reach = 1 + tube * np.cos(small)
    points = np.dstack([reach * np.cos(large), reach * np.sin(large), tube * np.sin(small)])
    quads = np.dstack([np.roll(grid, way, (0, 1)) for way in ((0, 0), (0, -1), (-1, -1), (-1, 0))])
    with path.open("w", encoding="utf-8") as file:
        np.savetxt(file, points.reshape(-1, 3), "v %.6f %.6f %.6f")
        np.savetxt(file, quads.reshape(-1, 4) + 1, "f %d %d %d %d")


def _model(vertices: int) -> Job:
    from tests.helpers.builders import condition_of

    renderer()
    size, seeds = screen_size(vertices <= 10 * _QUICK_VERTICES), count()

    def job() -> Timed:
        seed = next(seeds)
        _write_model(path := Path(f"{vertices}-{seed}.obj").absolute(), vertices, seed)
        began = clock()
        settings = f'{{ kind = "object", model = "{path.as_posix()}" }}'
        condition = condition_of(settings, '"lod"', (1, 0.5))
        half, whole = condition.scene(0.5, size=size), condition.reference(size=size)
        for scene in (half, whole):
            frame_times(player([scene], size), moments(scene, 3))
        seconds, mesh = clock() - began, whole.actors[0].character.mesh
        return Timed(len(np.unique(mesh.vertices, axis=0)), seconds)  # a crease has them twice

    return job


def _crowd(walkers: int) -> Job:
    from benchmarks.crowds import DETAIL
    from tests.helpers.builders import crowd

    renderer()
    quick = walkers <= 10 * _QUICK_WALKERS
    size, times = screen_size(quick), [0.0] if quick else [0.0, 1.5, 3.0]
    detail, more = (1, ", fps = 1, seconds = 0.05") if quick else (DETAIL, "")
    # Its pictures take as long to load for few as for many, which would flatter the ratio.
    with_impostors = player([crowd(walkers, detail, more).scene(20, size=size)], size)

    def job() -> int:
        meshes = crowd(walkers, detail, more).reference(size=size)
        for draw in (with_impostors, player([meshes], size)):
            frame_times(draw, times)
        return len(meshes.actors[0].figures(0.0))

    return job


ROWS = [
    Scaling(
        name="vertices",
        work="read a model, halve its vertices, and draw both",
        unit="vertices",
        size=5000,
        quick_size=_QUICK_VERTICES,
        side=_model,
        repeats=1,
    ),
    Scaling(
        name="crowd",
        work="lay out a crowd, and draw it with impostors and without",
        unit="walkers",
        size=600,
        quick_size=_QUICK_WALKERS,
        side=_crowd,
        repeats=1,
    ),
]
