"""Counts a crowd's draw calls, and times impostors beside meshes in the same run.

python benchmarks/crowds.py
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from statistics import median
from unittest import mock

from impostor_measures import condition_of

from limen.experiments import Condition
from limen.stimuli.render.context import offscreen_renderer
from limen.stimuli.render.renderer import Renderer
from limen.stimuli.scene import Scene

DETAIL = 0.029  # leaves the mannequin about 500 triangles


def crowd(count: int, detail: float, more: str = "") -> Condition:
    scene = f'{{ kind = "crowd", count = {count}, detail = {detail}{more} }}'
    return condition_of(scene, '"impostor-distance"', (20, 0))


@contextmanager
def _watched() -> Iterator[list[mock.Mock]]:
    from limen.stimuli.render.gl_objects import draw_instanced, gl

    calls = ((gl, "glDrawArrays"), (gl, "glDrawElements"))
    calls += ((draw_instanced, "glDrawElementsInstancedARB"),)
    with ExitStack() as stack:
        yield [
            stack.enter_context(mock.patch.object(module, name, wraps=getattr(module, name)))
            for module, name in calls
        ]


def draw_calls(renderer: Renderer, scene: Scene) -> int:
    renderer.prepare(scene, scene.size)
    with _watched() as functions:
        renderer.image(scene, scene.key_time, scene.size)
    return sum(function.call_count for function in functions)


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
            [draw_calls(renderer, s) for s in scenes],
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
