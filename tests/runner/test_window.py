"""A real PsychoPy window on a virtual screen, with real key presses."""

import time

import pandas as pd
import pytest
import window_session
from desk import events
from PIL import Image

SHORT = ", start = 3.2, end = 4.3"


@pytest.mark.parametrize("task", window_session.TASKS)
def test_real_pitch_runs_to_its_end_and_is_reported(desk, pitch, limen, tmp_path, task):
    path = window_session.write_study(tmp_path, pitch, task, "max_trials = 2", SHORT)
    folder, meant = window_session.take_part(desk, path)
    trials = pd.read_csv(folder / "trials.csv")
    assert list(zip(trials.level, trials.response, strict=True)) == meant
    assert (trials.rt >= 0.3).all()
    assert events(folder, "end")
    width, height = Image.open(folder / "stills/1-neutral.png").size
    assert width / height == pytest.approx(8 / 9 if task == "side-by-side" else 16 / 9, rel=0.01)
    limen("report", folder, "--out", "report.html")
    assert "Neutral: 1×" in (tmp_path / "report.html").read_text("utf-8")


def test_a_push_is_rated_with_the_digit_keys(desk, tmp_path):
    (path := tmp_path / "study.toml").write_text(
        'name = "rated"\ntask = "rating"\n[[condition]]\nname = "push"\nscene = "push"\n'
        "factors.force = [1, 5]\nrepeats = 1"
    )
    folder, meant = window_session.take_part(desk, path)
    trials = pd.read_csv(folder / "trials.csv")
    steps = ["not at all", "slightly", "fairly", "very", "completely"]
    assert trials.value.tolist() == [steps.index(answer) + 1 for _, answer in meant]
    assert sorted(trials.force) == [1, 5]


def test_early_and_held_keys_do_not_answer_and_escape_can_be_resumed(desk, limen, tmp_path):
    arguments = ("run", "demo", "--participant", "P01", "--data", tmp_path)
    folder = tmp_path / "demo/P01/session-1"
    run = desk.start(*arguments)
    desk.wait_for("text")
    desk.wait_for("stimulus", "space")
    desk.keyboard("key", "Left", "keydown", "Left")
    desk.wait_for("text")
    time.sleep(1.5)  # long enough for the held key to repeat
    desk.keyboard("keyup", "Left")
    assert not events(folder, "trial")
    desk.keyboard("key", "Right")
    desk.wait_for("stimulus")
    desk.keyboard("key", "Escape")
    assert "Stopped, unfinished, after 1 trial" in run.communicate(timeout=120)[0]
    assert run.returncode == 0
    assert [trial["response"] for trial in events(folder, "trial")] == ["modified"]

    assert "Is this the same person?" in limen(*arguments, typed="n\n", status=2).stderr
    run = desk.start(*arguments)
    run.stdin.write("y\n")
    run.stdin.flush()
    desk.wait_for("text")
    desk.wait_for("stimulus", "space")
    desk.wait(lambda: len(events(folder, "trial")) == 2, "Left")
    assert len(events(folder, "resume")) == 1


def test_preview_pauses_steps_and_changes_the_level(desk):
    def picture_after(*keys):
        """Above the caption, once the window has stopped changing."""
        desk.keyboard("key", *keys)
        pictures = [None]
        while len(pictures) < 4 or len(set(pictures[-3:])) > 1:
            assert len(pictures) < 60
            time.sleep(0.3)
            pictures.append(desk.screenshot().crop((0, 0, 640, 300)).tobytes())
        return pictures[-1]

    run = desk.start("preview", "demo", "--size", "640x360", "--fps", 2)
    desk.wait_for("stimulus")
    picture_after("space")
    paused = picture_after(*["Left"] * 10, *["Right"] * 4)
    assert picture_after("Right") != paused
    assert picture_after("Left") == paused
    assert picture_after("Up", "Up") != paused
    assert picture_after("Down", "Down") == paused
    desk.keyboard("key", "Escape")
    assert run.wait(timeout=60) == 0
