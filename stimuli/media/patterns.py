"""Find the files that match a pattern such as "faces/anna_{level}.png"."""

import glob
import os
import re
from pathlib import Path

LEVEL = re.compile(r"\{level\}", re.IGNORECASE)

_NUMBER = r"(?P<level>[-+]?[0-9]+(?:[.,][0-9]+)?)"


def files_by_level(pattern: str, folder: Path | None) -> dict[float, Path]:
    """Return the matching files by ascending level, or raise ValueError with the fix.

    Names match in any letter case.
    """
    if not pattern.isprintable():
        raise ValueError("in double quotes, \\n and \\t are control characters. Write / for \\")
    given = os.path.expanduser(pattern.replace("\\", "/"))  # noqa: PTH111 - pathlib raises
    whole = Path(os.path.abspath(Path(folder or ".") / given))  # noqa: PTH100
    first, *rest = map(re.escape, LEVEL.split(str(whole)))
    matcher = re.compile(first + _NUMBER + "(?P=level)".join(rest), re.IGNORECASE)
    near = sorted(glob.glob(LEVEL.sub("*", glob.escape(str(whole.parent))) + "/*"))  # noqa: PTH207
    found: dict[float, Path] = {}
    for path in map(Path, near):
        if not ((match := matcher.fullmatch(str(path))) and path.is_file()):
            continue
        if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", match["level"]):
            raise ValueError(f"the comma in {path} is ambiguous. Rename it, with a decimal point")
        level = round(float(match["level"].replace(",", ".")), 12) + 0.0
        if found.setdefault(level, path) != path:
            raise ValueError(f"{found[level]} and {path} are both level {level:g}. Remove one")
    if not found:
        names = ", ".join(Path(name).name for name in near[:3])
        if len(near) > 3:
            names += ", …"
        hint = f"Its folder has {names}" if near else "Paths are relative to the study file"
        raise ValueError(f"no file is named like {whole}, with a number for {{level}}. {hint}")
    return dict(sorted(found.items()))
