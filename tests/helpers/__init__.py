"""Helpers that the tests and the benchmarks share."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHARED_DATA = ROOT.parent / "shared" / "data"  # real data, which is not part of this repository
