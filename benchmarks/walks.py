"""Measures the walks: the slide of the soles, the joints' angles, symmetry, and the seam.

python -m benchmarks.walks [FOLDER OF MOTION DATA]
"""

import sys
from pathlib import Path

import numpy as np

from tests.helpers.builders import walker
from tests.helpers.walk_measures import CMU_WALKS, asymmetry, creep, footing, jolts, landmarks

GLTF = ("CesiumMan", "RiggedFigure", "quaternius_male", "quaternius_female")
OTHER_WALKS = ("pymo_xyz_walk", "blender_walk", "cm_root_offset_16_15")


def main(data: Path) -> None:
    print("synthetic walk: worst of the usual pace, 0.7 m/s and 1.6 m/s")
    for name in ("mannequin", "man", "woman", *(data / "gltf" / f"{name}.glb" for name in GLTF)):
        actors = [walker(character=name, speed=speed) for speed in (None, 0.7, 1.6)]
        found = [footing(actor) for actor in actors]
        joints, mesh = np.multiply(1000, asymmetry(actors[0]))
        slide, sunk = (1000 * max(each[key] for each in found) for key in ("slide", "sunk"))
        print(
            f"  {Path(name).name:22} slide {slide:4.1f} mm, sunk {sunk:3.1f} mm, stance "
            f"{found[0]['stance']:.0%}, asymmetry of joints {joints:.2f} mm, of skin {mesh:.2f} mm"
        )
    captured = [data / "cmu" / f"{take}.bvh" for take in CMU_WALKS]
    theirs = [landmarks(walker(clip=path)) for path in captured]
    print(f"{'degrees':17} synthetic  {len(theirs)} captured walks")
    for name, value in landmarks(walker()).items():
        values = [each[name] for each in theirs]
        print(f"  {name:15} {value:5.0f}      {min(values):.0f} to {max(values):.0f}")
    print("captured walks: the stride as it was, then looped")
    for path in (*captured, *(data / "dialects" / f"{name}.bvh" for name in OTHER_WALKS)):
        print(
            "  {:24} creep {:4.1f} -> {:4.1f} mm, acceleration {:4.1f} -> {:4.1f} m/s²".format(
                path.name, *(1000 * way for way in creep(path)), *jolts(path)
            )
        )


if __name__ == "__main__":
    usual = Path(__file__).resolve().parents[2] / "shared" / "data" / "motion"
    main(Path(sys.argv[1]) if sys.argv[1:] else usual)
