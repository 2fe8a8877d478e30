"""Read the results that R gave for the published data sets."""

import json

from tests.helpers import SHARED_DATA

RESPONSES = SHARED_DATA / "responses"


def r_results(name: str) -> dict:
    """Return R's results for the data set of that name."""
    return json.loads((RESPONSES / "reference.json").read_text("utf-8"))["datasets"][name]
