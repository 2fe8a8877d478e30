"""How like a set of natural clips a motion is, after Ren et al. (2005).

Each part of the body has a model. Its log-likelihood per frame is standardised on the natural
clips, and the lowest of all parts is the score.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d

from ..errors import StimulusError
from ..motion.clip import Clip
from ..motion.loading.load import load_clip
from ..motion.processing.transforms import mirrored
from ..motion.skeleton.humanoid import find_humanoid
from .body_parts import FRAME_RATE, LEAST_SPREADS, PARTS, STEP, features
from .densities import MODELS, Density, fit_density, require_model
from .kinematics import Kinematics, kinematics_of, mean_turns
from .result import Measure

ClipSource = Clip | str | PathLike[str]

NAME, UNIT = "naturalness", "SD"
FEWEST_CLIPS = 3
SHORTEST = 1.0  # seconds
MOST_SECONDS = 600.0  # of all natural clips together
REJECTED = 0.18  # the share of natural clips that is meant to fall below the threshold

_SUFFIXES = (".bvh", ".amc", ".gltf", ".glb")
_FOLDS = 5
_ENOUGH = 10  # clips
_LEAST_SPREAD = 0.1  # of a log-likelihood per frame, lest clips that are alike make it 0
_SHOWN_OVER = FRAME_RATE // 2  # frames, in the series


@dataclass(frozen=True, eq=False)
class Naturalness:
    """A trained ensemble."""

    model: str
    middle: np.ndarray  # (joints, 4): each one's mean rotation
    centre: np.ndarray  # (columns,)
    spread: np.ndarray  # (columns,)
    densities: Mapping[str, Density]  # by part
    usual: np.ndarray  # (clips, parts): the log-likelihood per frame of each natural clip
    seconds: float  # of those clips

    @property
    def threshold(self) -> float:
        """The score that `REJECTED` of the natural clips fall below, each among the others."""
        others = (np.delete(self.usual, clip, axis=0) for clip in range(len(self.usual)))
        scores = [_standardised(*pair).min() for pair in zip(self.usual, others, strict=True)]
        return float(np.quantile(scores, REJECTED))

    def describe(self) -> str:
        rough = " With so few clips, that and the score are rough." * (len(self.usual) < _ENOUGH)
        return (
            f"Naturalness: {MODELS[self.model]} of {len(self.densities)} parts of the body, "
            f"trained on {len(self.usual)} clips ({self.seconds:.0f} s). Scored each among the "
            f"others, {REJECTED:.0%} of them fall below {self.threshold:.2f}.{rough}"
        )

    def measure(self, motion: Kinematics) -> Measure:
        """The series is the lowest part's over half a second, so it dips below the score."""
        if not motion.body:
            return Measure(NAME, UNIT, None, note="it needs a human skeleton")
        if len(motion) < STEP * _SHOWN_OVER:
            return Measure(NAME, UNIT, None, note="it needs half a second of motion")
        frames = (features(motion, self.middle) - self.centre) / self.spread
        scores = _standardised(_log_likelihoods(self.densities, frames), self.usual)
        series = uniform_filter1d(scores, _SHOWN_OVER, axis=0).min(axis=1)
        lowest, part = min(zip(scores.mean(axis=0).tolist(), self.densities, strict=True))
        return Measure(NAME, UNIT, lowest, motion.times[::STEP], series, f"least natural: {part}")


def natural_clips(sources: Iterable[ClipSource] | ClipSource) -> list[Clip]:
    """Clips as they are, files as they load, and of a folder the motion files that it holds."""
    clips = []
    for source in [sources] if isinstance(sources, str | PathLike | Clip) else sources:
        if isinstance(source, Clip) or not Path(source).is_dir():
            files = [source]
        elif not (files := sorted(p for p in Path(source).iterdir() if _is_motion(p))):
            raise StimulusError(
                f"{source} holds no {', '.join(_SUFFIXES)} file. Name the folder that the natural "
                "clips themselves are in."
            )
        for file in files:
            clips.append(file if isinstance(file, Clip) else load_clip(file))
            _require_few(clips)
    return clips


def train_naturalness(clips: Iterable[Clip], model: str = "gmm", *, seed: int = 0) -> Naturalness:
    """Each clip counts once, and also mirrored. Their order does not matter.

    A model likes its own frames better than any new ones. So the clips that standardise it are
    scored by models that were trained without them.
    """
    from threadpoolctl import threadpool_limits

    require_model(model)
    natural = _checked(clips)
    pairs = [[kinematics_of(one) for one in (clip, mirrored(clip))] for clip in natural]
    middle = mean_turns(np.concatenate([motion.angles for pair in pairs for motion in pair]))
    tables = [[features(motion, middle) for motion in pair] for pair in pairs]
    every = np.concatenate([table for pair in tables for table in pair])
    centre, spread = every.mean(axis=0), np.maximum(every.std(axis=0), LEAST_SPREADS)
    tables = [[(table - centre) / spread for table in pair] for pair in tables]

    def fitted(numbers: Iterable[int]) -> dict[str, Density]:
        kept = np.concatenate([table for number in numbers for table in tables[number]])
        return {part: fit_density(kept[:, own], model, seed) for part, own in PARTS.items()}

    numbers, usual = np.arange(len(tables)), np.empty((len(tables), len(PARTS)))
    with threadpool_limits(1):  # quicker on arrays this small, and the sums never vary
        for left_out in np.array_split(numbers, min(_FOLDS, len(tables))):
            densities = fitted(np.delete(numbers, left_out))
            for number in left_out:
                usual[number] = _log_likelihoods(densities, tables[number][0]).mean(axis=0)
        seconds = sum(clip.end - clip.start for clip in natural)
        return Naturalness(model, middle, centre, spread, fitted(numbers), usual, seconds)


def fingerprint(clip: Clip) -> str:
    """The same for copies of one motion."""
    return hashlib.sha256(clip.rotations.tobytes() + clip.translations.tobytes()).hexdigest()


def _checked(clips: Iterable[Clip]) -> list[Clip]:
    """By name, so that one performer's takes are mostly left out together."""
    distinct = {fingerprint(clip): clip for clip in clips}
    natural = [distinct[key] for key in sorted(distinct, key=lambda k: (distinct[k].name, k))]
    for clip in natural:
        if clip.seen is not None:
            raise StimulusError(f"{clip.name} holds markers, and naturalness needs a skeleton.")
        find_humanoid(clip.skeleton, f"Naturalness needs people. {clip.name}")
        if (seconds := clip.end - clip.start) < SHORTEST:
            raise StimulusError(
                f"{clip.name} lasts {seconds:.2f} s, and a natural clip needs {SHORTEST:g} s or "
                "more. Leave it out."
            )
    if len(natural) < FEWEST_CLIPS:
        raise StimulusError(
            f"Naturalness needs {FEWEST_CLIPS} different natural clips or more, to learn how they "
            f"vary, but has {len(natural)}. Give more, of several performers if you can."
        )
    _require_few(natural)
    return natural


def _require_few(clips: Sequence[Clip]) -> None:
    if sum(clip.end - clip.start for clip in clips) > MOST_SECONDS:
        raise StimulusError(
            f"The natural clips last over {MOST_SECONDS:.0f} s in all, which is the most that is "
            "trained on. Give those most like your stimuli."
        )


def _is_motion(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and not path.name.startswith(".")


def _log_likelihoods(densities: Mapping[str, Density], frames: np.ndarray) -> np.ndarray:
    """(frames, parts)"""
    return np.transpose([one.log_likelihoods(frames[:, PARTS[p]]) for p, one in densities.items()])


def _standardised(values: np.ndarray, usual: np.ndarray) -> np.ndarray:
    return (values - usual.mean(axis=0)) / np.maximum(usual.std(axis=0, ddof=1), _LEAST_SPREAD)
