"""Counts a crowd's draw calls, and times impostors beside meshes in the same run.

python -m benchmarks.crowds
"""

import time
from dataclasses import replace
from statistics import median

from limen.stimuli.render.context import offscreen_renderer
from limen.stimuli.render.renderer import Renderer
from limen.stimuli.scene import Scene
from tests.helpers.builders import crowd
from tests.helpers.opengl import count_draw_calls

DETAIL = 0.029  # leaves the mannequin about 500 triangles


def seconds_a_frame(renderer: Renderer, scenes: list[Scene], frames: int = 15) -> list[float]:
    """In turns, so that whatever else the computer does slows all alike."""
    taken: list[list[float]] = [[] for _ in scenes]
    for frame in range(frames + 1):
        for scene, own in zip(scenes, taken, strict=True):
            start = time.perf_counter()
            renderer.image(scene, frame / frames * scene.duration, scene.size)
            own.append(time.perf_counter() - start)
    return [median(own[1:]) for own in taken]


def main() -> None:
    renderer = offscreen_renderer()
    print(renderer.describe()["renderer"], "at 1280x720")
    for count in (60, 600, 6000):
        condition = crowd(count, DETAIL)
        scenes = [condition.scene(0), condition.reference()]
        calls, times = (
            [count_draw_calls(renderer, s) for s in scenes],
            seconds_a_frame(renderer, scenes, 3),
        )
        print(
            f"{count} walkers: impostors {calls[0]} calls, {1000 * times[0]:.0f} ms; "
            f"meshes {calls[1]} calls, {1000 * times[1]:.0f} ms"
        )
    condition = crowd(1000, DETAIL)
    scenes = [condition.scene(0), condition.reference()]
    impostors, meshes, ground = seconds_a_frame(renderer, [*scenes, replace(scenes[0], actors=())])
    print(
        f"1,000 walkers: impostors {1000 * impostors:.0f} ms, meshes of "
        f"{len(scenes[1].actors[0].character.mesh.triangles)} triangles {1000 * meshes:.0f} ms, "
        f"of which the empty scene {1000 * ground:.0f} ms: {meshes / impostors:.1f} times as fast"
    )
    raise SystemExit(meshes / impostors < 3)


if __name__ == "__main__":
    main()
