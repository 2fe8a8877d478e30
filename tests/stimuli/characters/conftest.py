import pytest

from limen.stimuli.characters.people import fetch_people
from limen.stimuli.errors import StimulusError


@pytest.fixture(scope="session")
def people():
    """The wheel that the man and the woman are built from, in the default cache."""
    try:
        return fetch_people()
    except StimulusError as error:
        pytest.skip(str(error))
