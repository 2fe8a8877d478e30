"""List what a study can be made of, from the declarations themselves."""

from typing import Any

from ...stimuli.characters.casting import CHARACTERS
from ...stimuli.edits import EDITS, Edit
from ...stimuli.errors import suggest
from ...stimuli.registry import Kind, shorthand_class
from ...stimuli.scenes import SCENES
from ...stimuli.scenes.base import LOOK, SceneSettings
from ..errors import StudyError
from ..presets import presets
from ..procedures import PROCEDURES
from ..tasks import TASKS

_REGISTRIES = {"scenes": SCENES, "edits": EDITS, "tasks": TASKS, "procedures": PROCEDURES}


def catalogue(kind: str | None = None) -> dict[str, list[dict[str, Any]]]:
    """List the presets, characters, scenes, edits, tasks and procedures, or one of those.

    Each entry has a `name`, a `summary`, and its `keys` with what they mean.
    """
    found = {
        title: [{"name": name, "summary": text, "keys": {}} for name, text in named.items()]
        for title, named in (("presets", presets()), ("characters", CHARACTERS))
    }
    found |= {title: [_entry(own[n]) for n in sorted(own)] for title, own in _REGISTRIES.items()}
    if kind is None:
        return found
    plural = f"{kind.lower().removesuffix('s')}s"
    if plural not in found:
        raise StudyError(f"There is no list of {kind!r}. {suggest(kind, found)}")
    return {plural: found[plural]}


def _entry(kind: type[Kind]) -> dict[str, Any]:
    keys = {}
    fields = kind.model_fields
    if issubclass(kind, SceneSettings):  # its own keys first
        names = (*(name for name in fields if name not in LOOK), *kind.looks)
        fields = {name: fields[name] for name in names}
    for name, field in fields.items():
        keys[name] = field.description
        if source := shorthand_class(field.annotation):
            keys |= {
                f"{name}.{key}": inner.description for key, inner in source.model_fields.items()
            }
    entry = {"name": kind.kind, "summary": kind.summary(), "keys": keys}
    if issubclass(kind, Edit):
        entry |= {name: _declared(kind, name) for name in ("scenes", "unit", "neutral", "limits")}
    return entry


def _declared(kind: type[Kind], name: str) -> Any:
    """Return a class attribute; or its default, if it is a key that a study sets."""
    if field := kind.model_fields.get(name):
        return None if field.is_required() else field.get_default(call_default_factory=True)
    return getattr(kind, name)
