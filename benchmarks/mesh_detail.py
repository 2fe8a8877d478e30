"""Is `lod` at its level, and does nothing but the approximation show? Measured on pictures."""

import argparse
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from limen.stimuli.characters.lod.simplify import simplified
from limen.stimuli.characters.loft import ellipsoid
from limen.stimuli.characters.static import rigid
from limen.stimuli.edits import EDITS
from limen.stimuli.render.context import offscreen_renderer
from limen.stimuli.scene import Scene
from limen.stimuli.scenes import SCENES, SceneSettings
from tests.helpers.builders import apply_edit
from tests.helpers.mesh_measures import count_positions

LEVELS = (1, 0.75, 0.5, 0.35, 0.2, 0.1, 0.05)
LOD = EDITS["lod"]()


@dataclass(frozen=True)
class Look:
    """Beside the full mesh."""

    area: float
    brightness: float
    difference: float  # of the pixels that either covers, from 0 to 255


def share_errors(settings: SceneSettings, levels: np.ndarray) -> tuple[float, float]:
    """The worst miss as a share of the level; and the worst by the vertices as they are stored."""
    full, counted, stored = settings.build().actors[0].character.mesh, [], []
    for level in levels:
        mesh = apply_edit(LOD, settings, level).actors[0].character.mesh
        counted.append(count_positions(mesh))
        stored.append(len(mesh.vertices) / len(full.vertices) - level)
    return float(np.abs(counted / levels / count_positions(full) - 1).max()), max(stored, key=abs)


def looks(settings: SceneSettings, size: tuple[int, int], times: list[float]) -> list[Look]:
    plain = settings.build()
    stage, renderer = settings.stage([plain], size[0] / size[1]), offscreen_renderer()
    # Against black no shadow shows, so every lit pixel is the mesh's.
    dark = replace(stage.light, sky=(0, 0, 0), horizon=(0, 0, 0), ground=(0, 0, 0))

    def pictures(scene: Scene) -> np.ndarray:
        scene = replace(stage.set(scene), light=dark)
        return np.array([renderer.image(scene, moment, size) for moment in times], dtype=float)

    full, found = pictures(plain), []
    for level in LEVELS:
        coarse = pictures(apply_edit(LOD, settings, level))
        ours, theirs = coarse.any(axis=-1), full.any(axis=-1)
        brightness = coarse[ours].mean() / full[theirs].mean()
        difference = np.abs(coarse - full)[ours | theirs].mean()
        found.append(Look(ours.sum() / theirs.sum(), brightness, difference))
    return found


def seconds(detail: int) -> tuple[int, float, float]:
    """For a ball: its vertices, the time to its first level, and to one more."""
    ball, times = rigid(ellipsoid((1, 0.8, 0.6), (0.5, 0.5, 0.5), detail)), [time.process_time()]
    for share in (0.6, 0.5):
        simplified(ball, share)
        times.append(time.process_time())
    return len(ball.mesh.vertices), *np.diff(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="glTF characters, besides our own")
    models = ["mannequin", "man", *parser.parse_args().models]
    scenes = {Path(model).name: SCENES["walk"](character=model) for model in models}
    passed = True
    for name, settings in (scenes | {"building": SCENES["object"]()}).items():
        worst, stored = share_errors(settings, np.linspace(0.05, 1, 96))
        found = looks(settings, (720, 720), [0.0, 0.3, 0.6, 0.9])
        differences = [look.difference for look in found]
        print(f"{name}: {count_positions(settings.build().actors[0].character.mesh)} vertices")
        print(f"  share within {worst:.2%} of the level; as stored, {100 * stored:+.1f} points")
        for level, look in zip(LEVELS, found, strict=True):
            print(
                f"  {level:4}: area {look.area - 1:+.1%}, brightness {look.brightness - 1:+.1%}, "
                f"difference {look.difference:.1f}"
            )
        passed &= worst <= 0.01 and differences[0] == 0 and bool(np.all(np.diff(differences) > 0))
    for detail in (88, 176, 352):
        count, first, more = seconds(detail)
        print(f"{count} vertices: the first level {first:.1f} s, another {1000 * more:.0f} ms")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
