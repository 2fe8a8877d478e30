"""The appearance of the man and of the woman. Lengths are in metres, and colours are sRGB."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..mesh import Colour


@dataclass(frozen=True)
class Appearance:
    targets: Mapping[str, float]  # the weight of each of MakeHuman's morph targets
    height: float  # barefoot and bald
    skin: Colour
    lips: Colour
    iris: Colour
    hair: Colour
    shirt: Colour
    trousers: Colour
    shoes: Colour
    bun: bool  # or else short hair
    stubble: float  # 0 to 1
    brow: float  # its thickness
    lashes: float  # their length
    neckline: tuple[float, float]  # the collar's drop below the neck's joint, and its slope
    sleeve: float  # the fraction of the upper arm that it covers
    hem: float  # the height of the shirt's hem above the hip joints
    taper: float  # how steeply the shirt may follow the body inwards
    leg: tuple[float, float]  # the trousers' minimum radius at the knee and at the ankle


def _macro(sex: str) -> dict[str, float]:
    return {
        f"macrodetails/caucasian-{sex}-young": 0.7,
        f"macrodetails/african-{sex}-young": 0.15,
        f"macrodetails/asian-{sex}-young": 0.15,
        f"macrodetails/universal-{sex}-young-averagemuscle-averageweight": 1.0,
        f"macrodetails/proportions/{sex}-young-averagemuscle-averageweight-idealproportions": 0.5,
        "mouth/mouth-angles-up": 0.5,
    }


APPEARANCES = {
    "man": Appearance(
        targets=_macro("male")
        | {
            "torso/measure-shoulder-dist-decr": 0.35,
            "torso/torso-muscle-dorsi-decr": 0.4,
            "torso/torso-muscle-pectoral-decr": 0.4,
            "neck/measure-neck-height-incr": 0.15,
            "chin/chin-prominent-incr": 0.2,
            "eyes/*-eye-height2-incr": 0.1,
            "ears/*-ear-flap-decr": 0.3,
            "eyes/*-eye-bag-decr": 0.4,
            "mouth/mouth-scale-horiz-incr": 0.15,
        },
        height=1.745,
        skin=(0.83, 0.64, 0.53),
        lips=(0.74, 0.51, 0.45),
        iris=(0.33, 0.24, 0.15),
        hair=(0.25, 0.18, 0.13),
        shirt=(0.33, 0.50, 0.56),
        trousers=(0.29, 0.31, 0.36),
        shoes=(0.36, 0.27, 0.21),
        bun=False,
        stubble=1.0,
        brow=0.0065,
        lashes=0.002,
        neckline=(0.022, 0.52),
        sleeve=0.68,
        hem=0.012,
        taper=0.07,
        leg=(0.064, 0.06),
    ),
    "woman": Appearance(
        targets=_macro("female")
        | {
            "neck/measure-neck-height-decr": 0.3,
            "head/head-oval": 0.4,
            "chin/chin-width-decr": 0.3,
            "chin/chin-bones-decr": 0.3,
            "cheek/*-cheek-bones-incr": 0.2,
            "nose/nose-scale-horiz-decr": 0.15,
            "ears/*-ear-flap-decr": 0.4,
            "eyes/*-eye-height2-decr": 0.2,
            "torso/measure-shoulder-dist-decr": 0.2,
            "mouth/mouth-scale-horiz-incr": 0.25,
            "eyes/*-eye-bag-decr": 0.4,
        },
        height=1.635,
        skin=(0.87, 0.69, 0.58),
        lips=(0.78, 0.49, 0.46),
        iris=(0.30, 0.35, 0.27),
        hair=(0.33, 0.21, 0.14),
        shirt=(0.72, 0.36, 0.31),
        trousers=(0.30, 0.38, 0.50),
        shoes=(0.60, 0.61, 0.63),
        bun=True,
        stubble=0.0,
        brow=0.0042,
        lashes=0.0036,
        neckline=(0.016, 0.5),
        sleeve=0.58,
        hem=0.035,
        taper=0.19,
        leg=(0.055, 0.052),
    ),
}
