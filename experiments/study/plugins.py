"""Load users' own edits, scenes, tasks and procedures."""

import hashlib
import inspect
import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Annotated

import cloudpickle
from pydantic import BeforeValidator, Field

from ...stimuli.edits import EDITS
from ...stimuli.errors import PLUGIN_MODULE, StimulusError, built_in, describe_error
from ...stimuli.files import find_file
from ...stimuli.registry import Kind, Settings
from ...stimuli.scenes import SCENES
from ...stimuli.text import read_text
from ..procedures import PROCEDURES
from ..tasks import TASKS

ENTRY_POINTS = "limen.plugins"
MAX_BYTES = 1_000_000

_log = logging.getLogger("limen")


class Plugins(Settings):
    plugins: Annotated[
        tuple[Annotated[Path, BeforeValidator(find_file)], ...],
        BeforeValidator(lambda given: [given] if isinstance(given, str | Path) else given),
    ] = Field((), max_length=50)
    """Python files with edits, scenes, tasks or procedures. They run whenever the study is read."""


@contextmanager
def load_plugins(files: Iterable[Path] = ()) -> Iterator[None]:
    """Run the plugin files, and keep what they register only inside the `with` block.

    So no study can use a plugin that it does not name, whose hash its journal would lack.
    """
    _load_installed()
    with ExitStack() as stack:
        for registry in (EDITS, SCENES, TASKS, PROCEDURES):
            stack.callback(registry.forget, PLUGIN_MODULE)
        for path in dict.fromkeys(files):
            _run(path)
        yield


def _run(path: Path) -> None:
    if path.suffix.lower() != ".py":
        raise StimulusError(f"{path} is not a Python file. A plugin's name ends in .py.")
    source = read_text(path, MAX_BYTES)
    name = f"{PLUGIN_MODULE}{hashlib.sha256(f'{path}{source}'.encode()).hexdigest()[:16]}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    try:
        # Not imported: a cached .pyc could stand in for the text whose hash is recorded.
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise StimulusError(describe_error(error, str(path))) from error
    cloudpickle.register_pickle_by_value(module)  # other processes cannot import it


@cache
def _load_installed() -> None:
    for point in metadata.entry_points(group=ENTRY_POINTS):
        try:
            point.load()
        except Exception as error:  # it should not stop the studies that do without it
            _log.warning(
                f"The installed plugin {point.value} did not load ({type(error).__name__}: "
                f"{error}). Fix or uninstall it."
            )


def external_code_versions(kinds: Iterable[Kind]) -> dict[str, str]:
    """Return, by name, the version of each kind that is neither built in nor from a plugin file."""
    found = {}
    for kind in dict.fromkeys(map(type, kinds)):
        if not (built_in(kind) or kind.__module__.startswith(PLUGIN_MODULE)):
            found[kind.kind] = _version(kind)
    return found


@cache
def _version(kind: type[Kind]) -> str:
    module, source = kind.__module__, ""
    # A script changes with each participant, so only the definition itself is hashed there.
    parts = [*filter(None, getattr(kind, "code", [kind]))]
    with suppress(OSError, TypeError):
        source = "".join(
            map(inspect.getsource, parts if module == "__main__" else [sys.modules[module]])
        )
    digest = f"sha256:{hashlib.sha256(source.encode()).hexdigest()}" if source else "no source"
    packages = metadata.packages_distributions().get(module.partition(".")[0], [])
    return ", ".join([module, *(f"{p} {metadata.version(p)}" for p in packages[:1]), digest])
