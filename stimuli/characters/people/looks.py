"""What differs between the man and the woman. Lengths are metres, and colours are sRGB."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..mesh import Colour


@dataclass(frozen=True)
class Look:
    targets: Mapping[str, float]  # MakeHuman's, and how much of each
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
    neckline: float  # how far below the neck's joint the collar passes
    sleeve: float  # the share of the upper arm that it covers
    hem: float  # the shirt's, above the hip joints
    taper: float  # how steeply the shirt may follow the body inwards
    leg: tuple[float, float]  # the trousers' least radius at the knee and at the ankle


def _macro(sex: str) -> dict[str, float]:
    return {
        f"macrodetails/caucasian-{sex}-young": 0.7,
        f"macrodetails/african-{sex}-young": 0.15,
        f"macrodetails/asian-{sex}-young": 0.15,
        f"macrodetails/universal-{sex}-young-averagemuscle-averageweight": 1.0,
        f"macrodetails/proportions/{sex}-young-averagemuscle-averageweight-idealproportions": 0.5,
        "mouth/mouth-angles-up": 0.35,
    }


LOOKS = {
    "man": Look(
        targets=_macro("male"),
        height=1.745,
        skin=(0.83, 0.64, 0.53),
        lips=(0.74, 0.49, 0.44),
        iris=(0.33, 0.24, 0.15),
        hair=(0.25, 0.18, 0.13),
        shirt=(0.33, 0.50, 0.56),
        trousers=(0.22, 0.27, 0.37),
        shoes=(0.36, 0.27, 0.21),
        bun=False,
        stubble=1.0,
        brow=0.0075,
        lashes=0.002,
        neckline=0.022,
        sleeve=0.68,
        hem=0.0,
        taper=0.05,
        leg=(0.068, 0.058),
    ),
    "woman": Look(
        targets=_macro("female"),
        height=1.63,
        skin=(0.87, 0.69, 0.58),
        lips=(0.78, 0.47, 0.45),
        iris=(0.30, 0.35, 0.27),
        hair=(0.33, 0.21, 0.14),
        shirt=(0.72, 0.36, 0.31),
        trousers=(0.27, 0.34, 0.45),
        shoes=(0.60, 0.61, 0.63),
        bun=True,
        stubble=0.0,
        brow=0.0052,
        lashes=0.0036,
        neckline=0.026,
        sleeve=0.58,
        hem=0.035,
        taper=0.14,
        leg=(0.059, 0.049),
    ),
}
