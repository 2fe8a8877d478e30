"""The impostor textures that a condition needs."""

from collections.abc import Iterator

from ...stimuli.render.impostors.atlas import AtlasLayout, layouts_of
from ...stimuli.scene import Scene, Size
from ..trials.condition import Condition


def likely_scenes(condition: Condition, size: Size) -> Iterator[Scene]:
    """Yield each exemplar's scenes with impostors, at the levels the procedure may ask for."""
    levels = dict.fromkeys((*condition.range, *condition.procedure.likely_levels(condition.range)))
    for number in range(1, len(condition.exemplars) + 1) if condition.simplifies else ():
        for level in levels:
            if not layouts_of(scene := condition.scene(level, exemplar=number, size=size)):
                return
            yield scene
        if condition.held:  # an impostor is then in the reference too
            yield condition.reference(exemplar=number, size=size)


def atlas_layouts(condition: Condition, size: Size) -> list[AtlasLayout]:
    scenes = likely_scenes(condition, size)
    return list(dict.fromkeys(sheet for scene in scenes for sheet in layouts_of(scene)))


def texture_bytes(sheets: list[AtlasLayout]) -> int:
    return sum(sheet.bytes(sheet.baked) for sheet in sheets)
