"""Measures of how far a person's motion is from what physics allows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..errors import StimulusError
from ..motion.clip import Clip, Pose
from ..motion.feet.contacts import TOUCHING, flights, supports
from ..motion.skeleton.humanoid import humanoid_or_none
from ..motion.skeleton.mass import masses_of
from ..motion.skeleton.t_pose import t_pose
from . import ballistics, contact_forces
from .contact_forces import FRICTION, GroundLoad
from .result import Measure, over_time

UNITS = {
    "mass-height": "m",
    "flight-gravity": "m/s²",
    "flight-departure": "m",
    "momentum-drift": "m²/s",
    "zmp-outside": "m",
    "needed-friction": "ratio",
    "unexplained-force": "body weights",
    "unexplained-moment": "body weights × m",
}


def physical_measures(
    clip: Clip, *, friction: float = FRICTION, stance: Pose | None = None
) -> list[Measure]:
    """Compute each measure of `UNITS`, in order. The only support is a level floor at Y = 0.

    Args:
        clip: A person's motion.
        friction: The floor's coefficient, for the unexplained force and moment.
        stance: The T-pose, which places the soles; by default found from the clip.
    """
    if not 0 <= friction <= 100:
        raise StimulusError(f"`friction` is {friction}, but has to be from 0 to 100.")
    if clip.seen is not None or not (body := humanoid_or_none(clip.skeleton)):
        return [*_undefined("it needs a human skeleton", *UNITS)]
    frames, step, stance = clip.frames, clip.frame_time, stance or t_pose(clip)
    masses = masses_of(body, stance)
    centre, momentum = masses.centre(frames), masses.angular_momentum(frames, step)
    points, reach = supports(body, stance, frames), TOUCHING * body.scale
    load = contact_forces.needed_load(centre, momentum, points, reach, step)
    return [
        _measure("mass-height", clip.times, centre[:, 1]),
        *_in_flight(clip, centre, momentum, flights(body, stance, frames, step)),
        *_on_the_floor(clip, load, friction),
    ]


def _in_flight(
    clip: Clip, centre: np.ndarray, momentum: np.ndarray, runs: list[slice]
) -> Iterator[Measure]:
    if not runs:
        names = "flight-gravity", "flight-departure", "momentum-drift"
        yield from _undefined("the body is never in the air", *names)
        return
    step = clip.frame_time
    aloft = step * sum(run.stop - run.start for run in runs)
    note = f"{aloft:.2f} s in the air, in {len(runs)} {'flights' if len(runs) > 1 else 'flight'}"
    gravity = ballistics.implied_gravity(centre, runs, step)
    yield Measure("flight-gravity", UNITS["flight-gravity"], gravity, note=note)
    yield _measure(
        "flight-departure", clip.times, ballistics.departure(centre, runs, step), squared=True
    )
    drift = ballistics.momentum_drift(momentum, runs, step)
    yield _measure("momentum-drift", clip.times[1:] - step / 2, drift, squared=True)


def _on_the_floor(clip: Clip, load: GroundLoad | None, friction: float) -> Iterator[Measure]:
    ratios, rests = ("zmp-outside", "needed-friction"), ("unexplained-force", "unexplained-moment")
    if not load:
        yield from _undefined("the clip is shorter than the filter", *ratios, *rests)
        return
    times = clip.times[load.frames]
    if load.loaded.any():
        yield _measure(ratios[0], times, contact_forces.outside_support(load))
        needed = contact_forces.needed_friction(load)
        percentile_95 = float(np.nanpercentile(needed, 95).round(9))
        yield replace(_measure(ratios[1], times, needed), value=percentile_95)
    else:
        yield from _undefined("the floor never carries the body", *ratios)
    for name, series in zip(rests, contact_forces.unexplained(load, friction), strict=True):
        yield _measure(name, times, series)


def _measure(name: str, times: np.ndarray, series: np.ndarray, squared: bool = False) -> Measure:
    return over_time(name, UNITS[name], times, series, "the poses are not finite", squared)


def _undefined(why: str, *names: str) -> Iterator[Measure]:
    return (Measure(name, UNITS[name], None, note=why) for name in names)
