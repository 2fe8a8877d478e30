"""How far away and how large an actor is, at the key event."""

import numpy as np

from ..scene import Actor, Scene


def middle_of(actor: Actor, scene: Scene) -> np.ndarray:
    """Return the actor's centre in world space.

    In a crowd it is that of the nearest copy in view, preferring those that are impostors.
    """
    figures = actor.figures(0.0)
    middles = figures.carry(actor.middle(int(figures.frames[0]))[None])
    unseen = ~scene.camera.sees(middles, 0, scene.size[0] / scene.size[1])
    mesh = ~actor.as_impostor(figures, 0.0, scene.camera)
    return middles[np.lexsort((scene.camera.over_ground(middles), mesh, unseen))[0]]


def apparent_size(scene: Scene) -> tuple[float, float]:
    """Return an actor's distance in metres and its height in pixels.

    The actor is the first impostor, or else the first that is shown. A value that the scene lacks
    is NaN: an image has no distance.
    """
    if scene.flat or not (shown := [actor for actor in scene.actors if not actor.hidden]):
        return np.nan, float(scene.flat.pixels(scene.size)[1]) if scene.flat else np.nan
    actor = min(shown, key=lambda a: a.impostor is None)
    middle, figure = middle_of(actor, scene), actor.figures(0.0)[np.array([0])]
    frame = int(figure.frames[0])
    points = figure.carry(actor.outline(frame)) - figure.carry(actor.middle(frame)[None]) + middle
    width, height = scene.size
    share = np.ptp(scene.camera.project(points, width / height)[:, 1]) / 2
    return float(np.linalg.norm(middle - scene.camera.position)), float(share * height)
