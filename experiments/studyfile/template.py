"""Write a preset as a study file to edit."""

import os
from pathlib import Path

from ..errors import StudyError
from ..presets import preset_file
from .schema import study_schema

SCHEMA_FILE = "limen.schema.json"

_GUIDE = """
# ---- To make it your own -----------------------------------------------------------------------
# Each [[condition]] is one `edit` of one `scene`, over a `range` from the weakest level to the
# strongest. Copy one and give it another `name`. A key belongs to the [table] above it.
#
#   limen list scenes    explains every key; so do edits, tasks and procedures
#   limen check FILE     finds every fault, and says how long a session takes
#   limen preview FILE   plays a stimulus; add --condition NAME --level X
#   limen plan FILE      says whether the trials and participants will be enough
#
# A condition with more of what it can have. Remove each "# " to use it:
#
# [[condition]]
# name = "coarse-from-behind"
# scene = { kind = "throw", camera = 180, ground = "tan" }  # your own motion: clip = "pitch.bvh"
# edit = "throw-speed"                                # what varies
# range = [1.0, 1.6]
# hold = { lod = 0.5 }                                # edits that stay at one level
# exemplars = { hand = ["left", "right"] }            # each trial draws one; they are pooled
# factors = { style = ["overarm", "underarm"] }       # one condition for each
# expected = { pse = 1.3, jnd = 0.08 }                # an assumption, for simulated observers
#
# These go at the top of the file, under the study's `name`:
#
#   spreadsheet = "conditions.csv"   a condition in each row; columns name, scene, edit, range, ...
#   plugins = ["my_edit.py"]         your own edits, scenes, tasks or procedures
"""


def new_study(path: str | os.PathLike[str], preset: str = "throw-speed") -> Path:
    """Write a commented study file to edit, named after `path`. Overwrite nothing.

    Beside it goes the JSON Schema that gives completion in editors, unless one is there.
    """
    path = Path(path)
    name = "".join(c for c in path.stem if c.isprintable() and c not in '"\\').strip()[:100]
    text = preset_file(preset).read_text("utf-8")
    text = text.replace(f'name = "{preset.lower()}"', f'name = "{name or preset}"', 1)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(f"#:schema ./{SCHEMA_FILE}\n\n{text}{_GUIDE}")
    except FileExistsError:
        raise StudyError(f"{path} exists already, and is left as it is. Give a new name.") from None
    if not (schema := path.with_name(SCHEMA_FILE)).exists():
        study_schema(out=schema)
    return path
