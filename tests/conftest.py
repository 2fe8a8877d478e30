import os
import shutil
import subprocess
from pathlib import Path

import pytest
from desk import LIMEN, virtual_desk
from hypothesis import settings

from limen.stimuli import StimulusError, fetch
from limen.stimuli.errors import GraphicsError
from limen.stimuli.render.context import offscreen_renderer, require_libraries

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the real data in ../shared/data, which is not part of this repository")
    return SHARED_DATA


@pytest.fixture(scope="session")
def pitch(shared_data):
    """A real baseball pitch: right hand, towards +Z, released near frame 445."""
    return shared_data / "motion" / "cmu" / "124_01.bvh"


@pytest.fixture(scope="session")
def renderer():
    try:
        return offscreen_renderer()
    except GraphicsError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def people():
    """The wheel that the man and the woman are built from, in the default cache."""
    try:
        return fetch("people")
    except StimulusError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def hero(shared_data):
    """A real character, with Unreal-style names."""
    return shared_data / "motion" / "gltf" / "quaternius_male.glb"


@pytest.fixture
def desk():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs a virtual screen and keyboard: apt-get install xvfb xdotool")
    try:
        require_libraries("GL", "GLU", "fontconfig")
    except GraphicsError as error:
        pytest.skip(str(error))
    with virtual_desk() as seat:
        yield seat


@pytest.fixture
def limen(tmp_path):
    """Runs the real command in the test's folder, with no screen."""
    environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"}

    def run(*arguments, status=0, typed=""):
        command = [*LIMEN, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, input=typed, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def study_file(tmp_path_factory):
    """Writes a study of one condition, with more lines above it and in it."""

    def write(above="", within="", *, name="faster", scene='"throw"', levels="[1.0, 2.0]"):
        path = tmp_path_factory.mktemp("study") / "study.toml"
        condition = f'name = "{name}"\nscene = {scene}\nedit = "throw-speed"\nrange = {levels}'
        path.write_text(f'name = "test"\n{above}\n[[condition]]\n{condition}\n{within}\n', "utf-8")
        return path

    return write


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"a test may not skip in CI: {report.longrepr[2]}"
    return report
