"""Build scenes, edits and conditions with no study file around them."""

from pathlib import Path
from tempfile import TemporaryDirectory

from limen.experiments import Condition, load_study
from limen.stimuli import Edit, Scene, SceneSettings
from limen.stimuli.edits import EDITS
from limen.stimuli.edits.combination import Combination, EditStep
from limen.stimuli.scene import Actor
from limen.stimuli.scenes import SCENES
from limen.stimuli.scenes.push.scene import Push
from limen.stimuli.scenes.walk import Walk


def scene(kind: str, **keys: object) -> SceneSettings:
    """Return the settings of a registered scene, from its keys in a study file."""
    return SCENES[kind].model_validate(keys)


def edit(kind: str, **keys: object) -> Edit:
    """Return a registered edit, from its keys in a study file."""
    return EDITS[kind].model_validate(keys)


def apply_edit(edit: Edit, settings: SceneSettings, level: float) -> Scene:
    """Build the scene with one edit at that level."""
    return Combination((EditStep(edit, level),)).build(settings)


def condition_of(scene: str, edit: str, levels: tuple[float, float]) -> Condition:
    """Return the condition of a 2AFC study. `scene` and `edit` are TOML, as in a study file."""
    with TemporaryDirectory() as folder:
        (path := Path(folder) / "study.toml").write_text(
            f'name = "check"\n[task]\nkind = "2afc"\n[[condition]]\nname = "only"\n'
            f"scene = {scene}\nedit = {edit}\nrange = {list(levels)}\n"
            f'procedure = {{ kind = "constant", levels = {list(levels)} }}\n',
            "utf-8",
        )
        return load_study(path).conditions[0]


def crowd(count: int, detail: float, more: str = "") -> Condition:
    """Return a crowd with the impostor-distance edit. `more` is TOML for further keys."""
    scene = f'{{ kind = "crowd", count = {count}, detail = {detail}{more} }}'
    return condition_of(scene, '"impostor-distance"', (20, 0))


def walker(**settings: object) -> Actor:
    """Return the actor of a walk that goes along +Z."""
    return Walk.model_validate({"path": "towards", **settings}).build().actors[0]


def push_stimulus(push: Push, edit: str = "delay", level: float = 0) -> Scene:
    """Build a push with the `reaction-` edit of that name, framed for a 16:9 screen."""
    return push.stage((), 16 / 9).set(apply_edit(EDITS[f"reaction-{edit}"](), push, level))
