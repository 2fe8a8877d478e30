"""The benchmarks' rows that draw give the pictures that they claim to time. Nothing is timed."""

import pytest

from benchmarks.rows import Unavailable, drawing, drawing_frames, every_row
from limen.stimuli.render import context

pytestmark = pytest.mark.slow

ROWS = {row.name: row for row in every_row()}


@pytest.fixture(autouse=True)
def own_state(renderer, monkeypatch, tmp_path):
    """The rows expect a process of their own, and this one's renderer serves other tests."""
    from limen.stimuli.render.gl_objects import borrowed_state, gl

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(drawing_frames, "_FRAMES", 2)
    drawing.screen.cache_clear()
    with borrowed_state():
        yield
        gl.glBindVertexArray(0)


@pytest.mark.parametrize("name", ["frame", "light", "ready"])
def test_both_sides_draw_the_same(name):
    row = ROWS[name]
    (case,) = row.cases(True)
    assert row.agree(*(side(case, True)().result for side in (row.ours, row.theirs))).holds


def test_another_moment_does_not_agree():
    study, size = drawing.study_of("demo", True), drawing.screen_size(True)
    scenes, pictures = drawing.scenes_of(study, study.conditions[0], 1), []
    for time in (scenes[0].key_time, scenes[0].key_time - 0.3):
        drawing.player(scenes, size)(time)
        pictures.append(drawing.screenshot(size))
    assert not any(ROWS[name].agree(*pictures).holds for name in ("frame", "light"))


def test_frames_on_a_graphics_card_are_measured_only_on_one(monkeypatch):
    row = ROWS["gpu-presets"]
    monkeypatch.setattr(context, "in_software", lambda name: True)
    with pytest.raises(Unavailable, match="needs a graphics card"):
        row.cases(True)
    monkeypatch.setattr(context, "in_software", lambda name: False)
    (case,) = row.cases(True)
    assert 0 < row.ours(case, True)().result < 0.2  # the share of the screen that a thrower covers
