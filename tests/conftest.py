import os
from pathlib import Path

import pytest
from hypothesis import settings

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


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"a test may not skip in CI: {report.longrepr[2]}"
    return report
