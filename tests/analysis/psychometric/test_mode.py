import numpy as np
import pytest

from limen.analysis.psychometric.bayes import find_mode

WIDE = np.full(2, 50.0)


def ridge(points):
    """A correlated normal density's logarithm, with its peak at (1, 2)."""
    x, y = points[0] - 1, points[1] - 2
    return -(x**2 - 1.8 * x * y + y**2)


def test_it_finds_a_peak_within_the_limits():
    assert find_mode(ridge, np.array([-4.0, 7]), -WIDE, WIDE) == pytest.approx([1, 2], abs=1e-4)


def test_it_finds_the_highest_point_on_a_limit():
    # Where x is 0, the slope along y vanishes at y - 2 = 0.9 (x - 1).
    found = find_mode(ridge, np.array([-0.01, 3]), -WIDE, np.array([0, 50.0]))
    assert found == pytest.approx([0, 1.1], abs=1e-4)


def test_it_climbs_from_where_the_height_curves_upwards():
    def bump(points):
        return 1 / (1 + (points[0] - 1) ** 2 + (points[1] - 2) ** 2)

    assert find_mode(bump, np.array([5.0, -1]), -WIDE, WIDE) == pytest.approx([1, 2], abs=1e-3)
