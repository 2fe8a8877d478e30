"""Does every human clip in a folder play truly on every human character?

Limbs have to point within 5° of the performer's on average, and a planted foot may slide at most
1 cm further in a step than the performer's did.
"""

import argparse
import sys
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import find_objects, label

from limen.stimuli import Clip, load_clip
from limen.stimuli.characters.casting import Cast, CharacterSettings
from limen.stimuli.motion.humanoid import LIMBS, SIDES, find_humanoid, humanoid_or_none
from limen.stimuli.motion.playback import Playback
from limen.stimuli.render.context import offscreen_renderer
from limen.stimuli.scene import Actor, Camera, Scene

PLANTED = 0.2  # m/s, for at least a tenth of a second


@dataclass(frozen=True)
class Match:
    degrees: float  # the mean over the eight bones of the limbs, and all frames
    slides: list[float]  # metres added, for each time that an ankle or a toe is planted
    hover: float  # metres from the floor to the lowest skin, at its 10th percentile

    @property
    def on_target(self) -> bool:
        return self.degrees <= 5 and max(self.slides, default=0) < 0.01


def _tracks(clip: Clip) -> dict[str, np.ndarray]:
    joints = find_humanoid(clip.skeleton).joints
    return {role: clip.frames.positions[:, joint] for role, joint in joints.items()}


def compare(clip: Clip, cast: Cast) -> Match:
    """From the joints' positions alone."""
    old, new = _tracks(clip), _tracks(cast.clip)
    angles, slides = [], []
    for side in SIDES:
        for start, end in (pair for limb in LIMBS for pair in pairwise(limb)):
            a, b = (body[f"{side}_{end}"] - body[f"{side}_{start}"] for body in (old, new))
            angles.append(np.arctan2(np.linalg.norm(np.cross(a, b), axis=1), np.sum(a * b, axis=1)))
        for role in {f"{side}_foot", f"{side}_toe"} & old.keys() & new.keys():
            steps = np.linalg.norm(np.diff(old[role], axis=0), axis=1)
            low = old[role][1:, 1] < np.percentile(old[role][:, 1], 10) + 0.03
            planted = label(low & (steps < PLANTED * clip.frame_time))[0]
            for (span,) in find_objects(planted) if len(planted) else ():
                if (span.stop - span.start) * clip.frame_time >= 0.1:
                    frames = slice(span.start, span.stop + 1)
                    slides.append(_slide(new[role][frames]) - _slide(old[role][frames]))
    character = cast.character
    poses = map(cast.clip.pose, np.linspace(clip.start, clip.end, 20))
    lowest = [character.mesh.skinned(character.palette(pose))[:, 1].min() for pose in poses]
    return Match(float(np.degrees(np.mean(angles))), slides, float(np.percentile(lowest, 10)))


def _slide(track: np.ndarray) -> float:
    """How far over the floor it gets from where it was put down."""
    return float(np.linalg.norm((track - track[0])[:, ::2], axis=1).max())


def human_files(folder: Path) -> tuple[dict[Path, Clip], list[Path]]:
    """The clips of people, and the glTF files among them."""
    paths = sorted(p for p in folder.rglob("*") if p.suffix in (".bvh", ".amc", ".glb", ".gltf"))
    clips = {path: clip for path in paths if humanoid_or_none((clip := load_clip(path)).skeleton)}
    return clips, [path for path in clips if path.suffix in (".glb", ".gltf")]


def portrait(cast: Cast, share: float, size: tuple[int, int] = (200, 280)) -> Image.Image:
    clip, body = cast.clip, find_humanoid(cast.clip.skeleton)
    time = clip.start + share * (clip.end - clip.start)
    x, _, z = clip.pose(time).positions[body.joints["hips"]]
    way, size_up = np.radians(clip.facing - 40), max(body.scale, 0.85)
    eye = (x + 4 * size_up * np.sin(way), 1.2 * size_up, z + 4 * size_up * np.cos(way))
    actor = Actor("actor", cast.character, Playback(clip, time))
    scene = Scene((actor,), camera=Camera(eye, (x, 0.95 * size_up, z), fov=32))
    return Image.fromarray(offscreen_renderer().image(scene, 0, size))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of motion and character files")
    parser.add_argument("--sheets", type=Path, help="a folder for a contact sheet of each clip")
    given = parser.parse_args()
    clips, files = human_files(given.folder)
    models = ["mannequin", "stick", "point-light", "man", "woman", *files]
    matches: dict[str, list[Match]] = {Path(model).name: [] for model in models}
    for path, clip in clips.items():
        sheet = Image.new("RGB", (200 * len(models), 560))
        for column, model in enumerate(models):
            cast = CharacterSettings(model=model).cast(clip)
            matches[Path(model).name].append(match := compare(clip, cast))
            if not match.on_target:
                slide = 1000 * max(match.slides, default=0)
                print(f"{path.name} on {Path(model).name}: {match.degrees:.1f}°, {slide:.1f} mm")
            for row, share in enumerate((0.35, 0.69) if given.sheets else ()):
                sheet.paste(portrait(cast, share), (200 * column, 280 * row))
        if given.sheets:
            ImageDraw.Draw(sheet).text((5, 5), path.name, "white")
            given.sheets.mkdir(exist_ok=True)
            sheet.save(given.sheets / f"{path.name}.png")
    print(
        f"{len(clips)} clips\n| character | limbs, mean | worst clip | added slide, mean ", end=""
    )
    print("| worst step | soles above the floor |", "|---" * 6 + "|", sep="\n")
    for name, found in matches.items():
        degrees, slides = [m.degrees for m in found], [1000 * s for m in found for s in m.slides]
        hovers = [1000 * match.hover for match in found]
        print(
            f"| {name} | {np.mean(degrees):.1f}° | {max(degrees):.1f}° | {np.mean(slides):z.1f} mm | "
            f"{max(slides):z.1f} mm | {min(hovers):z.0f} to {max(hovers):z.0f} mm |"
        )
    sys.exit(not all(match.on_target for found in matches.values() for match in found))


if __name__ == "__main__":
    main()
