"""Call a function in a subprocess: a process that has drawn off-screen cannot open a window."""

import inspect
import subprocess
import sys
from collections.abc import Callable, Mapping

from tests.helpers import ROOT

_CALL = "import runpy, sys; runpy.run_path(sys.argv[1])[sys.argv[2]](*sys.argv[3:])"


def call_in_subprocess(
    environment: Mapping[str, str], function: Callable, *arguments: object
) -> str:
    """Return all that the function printed, warnings too. It gets its arguments as text."""
    command = [sys.executable, "-c", _CALL, inspect.getfile(function), function.__name__]
    done = subprocess.run(
        [*command, *map(str, arguments)],
        cwd=ROOT,  # from where the function's file can import these helpers
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )
    if done.returncode:
        raise RuntimeError(f"{function.__name__} ended with {done.returncode}:\n{done.stdout}")
    return done.stdout
