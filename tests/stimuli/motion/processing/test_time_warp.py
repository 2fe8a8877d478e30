import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from limen.stimuli.errors import StimulusError
from limen.stimuli.motion.processing.time_warp import (
    cloud_distances,
    floor_move,
    time_warp,
    windows,
)


@settings(max_examples=30)
@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 999))
def test_the_warp_costs_what_the_textbook_recurrence_gives(rows, columns, seed):
    costs = np.random.default_rng(seed).random((rows, columns))
    totals = np.full((rows + 1, columns + 1), np.inf)
    totals[0, 0] = 0
    for i, j in np.ndindex(rows, columns):
        totals[i + 1, j + 1] = costs[i, j] + min(totals[i, j], totals[i, j + 1], totals[i + 1, j])
    path, cost = time_warp(costs)
    assert cost == pytest.approx(totals[-1, -1])
    assert path[[0, -1]].tolist() == [[0, 0], [rows - 1, columns - 1]]
    assert {*map(tuple, np.diff(path, axis=0))} <= {(0, 1), (1, 0), (1, 1)}


@settings(max_examples=20)
@given(st.floats(-3, 3), st.integers(0, 999))
def test_a_known_move_along_the_floor_is_found(radians, seed):
    points = np.random.default_rng(seed).normal(size=(7, 3))
    moved = Rotation.from_euler("y", radians).apply(points) + np.array([2, 0, -1])
    move = floor_move(points, moved)
    assert move.radians == pytest.approx(radians)
    assert move.applied(points) == pytest.approx(moved)
    assert cloud_distances(points[None], moved[None] + (0, 0.3, 0)).item() == pytest.approx(0.3)


def test_cloud_distances_are_those_left_after_each_move():
    first, second = np.random.default_rng(1).normal(size=(2, 4, 6, 3))
    gaps = floor_move(first[:, None], second).applied(first[:, None]) - second
    assert cloud_distances(first, second) == pytest.approx(np.sqrt((gaps**2).sum(-1).mean(-1)))


def test_windows_hold_the_ends():
    positions = np.arange(3.0)[:, None, None] * np.ones(3)
    assert windows(positions, np.array([-1, 1]))[..., 0].tolist() == [[0, 1], [0, 2], [1, 2]]


def test_clips_that_are_too_long_are_refused():
    with pytest.raises(StimulusError, match="too long to align"):
        cloud_distances(np.zeros((6000, 1, 3)), np.zeros((6000, 1, 3)))
