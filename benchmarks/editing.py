"""One edit of a scene, with no study around it."""

from limen.stimuli import Edit, Scene, SceneSettings
from limen.stimuli.edits.combination import Combination, EditStep


def apply_edit(edit: Edit, settings: SceneSettings, level: float) -> Scene:
    return Combination((EditStep(edit, level),)).build(settings)
