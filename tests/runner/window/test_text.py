import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from limen.experiments import check_study, load_study
from limen.experiments.checks.fonts import find_fonts
from limen.experiments.trials.participant_io import Option, Question, numbered
from limen.experiments.trials.screen_text import Words
from limen.runner import SessionError, run_session
from limen.runner.window.page_layout import PageLayout
from limen.runner.window.text import TextRenderer

WORDS = st.text("aW бש\n", min_size=1, max_size=40).filter(str.strip)


@pytest.fixture(scope="module")
def lettering():
    return TextRenderer(find_fonts([]))


def ink(lettering, text):
    block = lettering.block(text, 40, 2000)
    return np.asarray(block.crop(block.getbbox()), float)


def alike(one, other):
    """To within the rounding of each letter's place."""
    return np.allclose(one.shape, other.shape, atol=2) and np.allclose(
        *(
            [part.sum() / picture.sum() for part in np.array_split(picture, 4, 1)]
            for picture in (one, other)
        ),
        atol=0.03,
    )


def test_hebrew_runs_from_the_right_and_arabic_letters_join(lettering):
    # U+202D makes letters run from the left; U+FE91 and the rest are Unicode's joined forms.
    assert alike(ink(lettering, "שמיו?"), ink(lettering, "\u202d?וימש"))
    assert not alike(ink(lettering, "שמיו?"), ink(lettering, "\u202dשמיו?"))
    assert alike(ink(lettering, "بيت"), ink(lettering, "\ufe91\ufef4\ufe96"))
    assert not alike(ink(lettering, "بيت"), ink(lettering, "\ufe8f\ufef1\ufe95"))


def test_the_usual_font_has_the_alphabets_and_others_are_borrowed(monkeypatch):
    from matplotlib import font_manager, get_data_path

    assert len(find_fonts(["señal Ελληνικά Кириллица עברית العربية ←→"]).faces) == 1
    bundled = font_manager.findSystemFonts([get_data_path()])
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: bundled)
    fonts = find_fonts(["a ⌓ 好"])  # the STIX fonts have the segment, and none has Chinese
    assert (fonts.missing, "STIX" in fonts.faces[1][0]) == ("好", True)
    assert ink(TextRenderer(fonts), "⌓").any()


@pytest.mark.slow
def test_a_character_that_no_font_has_is_named_before_the_window_opens(study_file, tmp_path):
    study = load_study(study_file('visit.debrief = "Thanks \\U0010FFF0"'))
    assert any("U+10FFF0" in warning for warning in check_study(study).warnings)
    with pytest.raises(SessionError, match=r"no font on this computer has .*U\+10FFF0"):
        run_session(study, "P01", data=tmp_path)


@pytest.mark.slow
@given(
    st.builds(lambda text, times: text * times, WORDS, st.sampled_from([1, 12])),
    st.lists(WORDS, min_size=2, max_size=9),
    st.sampled_from(["question", "page", "list"]),
    st.sampled_from([(640, 360), (400, 300), (360, 640)]),
)
def test_every_button_is_on_the_screen_and_clear_of_the_others(
    lettering, text, labels, style, size
):
    aside, back = (Option("Go on", "space"),), (Option("Back", "backspace"),)
    question = Question(text, numbered([" ".join(x.split()) for x in labels]), aside, style, back)
    sheet = PageLayout(lettering, Words(), size).sheet(question)
    cover = np.zeros(size[::-1], int)
    assert len(sheet.buttons) == len(question.choices)
    for left, top, right, bottom in sheet.buttons:
        assert 0 <= left < right <= size[0]
        assert 0 <= top < bottom <= size[1]
        cover[top:bottom, left:right] += 1
    assert cover.max() == 1
    left, top, right, bottom = sheet.picture.getbbox()
    assert min(left, top, size[0] - right, size[1] - bottom) > 0
