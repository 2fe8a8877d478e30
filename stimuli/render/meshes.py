"""Draw skinned meshes: singly, or all the copies that share a pose in one call."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..characters.colours import undyed
from ..characters.mesh import Character, Mesh
from ..motion.playback import Playback
from ..representation import Copies, Figures
from ..scene import Actor, Scene
from .geometry import Batch, Geometry
from .gl_objects import ATTRIBUTES, Programs, Stream


@dataclass(frozen=True, eq=False)
class Posed:
    """A mesh with its bone matrices, ready to be drawn."""

    mesh: Mesh
    palette: np.ndarray  # with copies, one for each of their poses
    copies: dict[str, np.ndarray] | None = None  # by attribute, a row for each, pose by pose
    counts: Sequence[int] = ()  # of the copies in each pose


class MeshPainter:
    def __init__(self, programs: Programs, stream: Stream) -> None:
        self._programs, self._stream = programs, stream
        self._geometry: WeakKeyDictionary[Mesh, Geometry] = WeakKeyDictionary()
        self._allocated: set[Geometry] = set()
        self._drawn: WeakKeyDictionary[Scene, dict[Mesh, Mesh]] = WeakKeyDictionary()

    def batches(self, mesh: Mesh) -> list[Batch]:
        if mesh not in self._geometry:
            for orphan in self._allocated - set(self._geometry.values()):
                orphan.delete()
            self._geometry[mesh] = Geometry(mesh)
            self._allocated = set(self._geometry.values())
        return self._geometry[mesh].batches

    def singles(self, scene: Scene, time: float) -> list[Posed]:
        """Pose every mesh except impostors and copies, at the scene's quality."""
        if (drawn := self._drawn.get(scene)) is None:
            characters = (a.character for a in scene.actors if not (a.copies or a.hidden))
            drawn = self._drawn[scene] = {c.mesh: scene.quality.mesh_of(c) for c in characters}
        return [Posed(drawn.get(mesh, mesh), palette) for mesh, palette in scene.meshes(time)]

    def copies(self, actor: Actor, figures: Figures) -> Posed:
        assert actor.copies
        figures = figures[np.argsort(figures.frames, kind="stable")]
        turns = np.column_stack([np.sin(figures.headings), np.cos(figures.headings)])
        columns = {"place": np.hstack([figures.positions[:, ::2], turns])}
        columns |= packed_colours(actor.copies, figures)
        frames, counts = np.unique(figures.frames, return_counts=True)
        return Posed(mesh_of(actor), _cycle(actor)[frames], columns, counts.tolist())

    def paint(self, posed: Posed, fragment: str, *features: str, **uniforms: Any) -> None:
        if posed.copies is not None:
            features += ("COPIES",)
        for batch in self.batches(posed.mesh):
            program = self._programs("skin.vert", fragment, batch.features + features, ATTRIBUTES)
            program.use(cutoff=batch.surface.cutoff, **uniforms)
            batch.bind()
            palettes = posed.palette[..., batch.bones, :, :]
            if posed.copies is None:
                program.set(palette=palettes)
                self._stream.triangles(batch.corners)
            else:
                poses = [partial(program.set, palette=palette) for palette in palettes]
                self._stream.instances(posed.copies, posed.counts, poses, batch.corners)


def _cycle(actor: Actor) -> np.ndarray:
    """Return the palette of each pose in the actor's cycle.

    It is cached by content: each level of an edit has its own actor, but usually the same poses.
    """
    return _palettes(actor.character, actor.copies, *vars(actor.playback).items())


@lru_cache(16)
def _palettes(character: Character, copies: Copies, *playback: tuple[str, Any]) -> np.ndarray:
    actor = Actor("", character, Playback(**dict(playback)), copies=copies)
    return np.array([actor.frame_palette(frame) for frame in range(actor.cycle)])


def mesh_of(actor: Actor) -> Mesh:
    return undyed(actor.character, actor.copies.parts) if actor.copies else actor.character.mesh


def packed_colours(copies: Copies, figures: Figures) -> dict[str, np.ndarray]:
    """Pack four colours into three vertex attributes, as dye.glsl expects them."""
    colours = copies.colours[figures.numbers]
    return {f"dye{n + 1}": np.column_stack([colours[:, n], colours[:, 3, n]]) for n in range(3)}
