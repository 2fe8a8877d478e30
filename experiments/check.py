"""`check_study`: builds a study's stimuli, to find faults before a participant does."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..stimuli.errors import StimulusError
from .condition import WIDESCREEN, Condition
from .errors import StudyError
from .schedule import Schedule
from .study import Study

READ_BACK_TOLERANCE = 0.01  # of the level, or of the range for a level near 0
FEWEST_TRIALS_FOR_A_JND = 40

_SECONDS_TO_ANSWER = 1.0


@dataclass(frozen=True)
class Check:
    """What a study will show. `warnings` are doubts that do not stop it from running."""

    conditions: dict[str, list[str]]  # by name: what was chosen, and the levels read back
    warnings: list[str]
    trials: int  # about as many as a session takes
    minutes: float
    left_out: list[str]  # the crossed cells that the material cannot give


def check_study(study: Study) -> Check:
    """Builds each condition at both ends of its range, and measures the level that it shows.

    Raises:
        StudyError: With every stimulus that cannot be built, or is not at its level.
    """
    width, height = study.display.size or (WIDESCREEN, 1)
    aspect = width / height / study.task.panels
    conditions, faults, seconds = {}, {}, 0.0
    warnings = [f"{study.source}, task: {doubt}." for doubt in study.task.warnings()]
    for condition in study.conditions:
        place = f"{study.source}, condition {condition.name!r}"
        try:
            conditions[condition.name] = list(dict.fromkeys(_describe(condition, aspect)))
        except StimulusError as error:
            faults.setdefault(str(error), place)  # conditions that share a scene share its fault
            continue
        stages = [exemplar.stage(aspect) for exemplar in condition.exemplars]
        trials = sum(track.remaining for track in condition.procedure.tracks(condition.range))
        doubts = [*condition.procedure.warnings(condition.range, study.task.chance)]
        doubts += dict.fromkeys(warning for stage in stages for warning in stage.warnings)
        if condition.varies and study.task.has_outcome and trials < FEWEST_TRIALS_FOR_A_JND:
            doubts.append(
                f"about {trials:.0f} trials may give a PSE, but a JND needs "
                f"{FEWEST_TRIALS_FOR_A_JND} or more. Raise `reversals` or `repeats`"
            )
        warnings += [f"{place}: {doubt.rstrip('.')}." for doubt in doubts]
        shown = study.session.fixation + sum(stage.duration for stage in stages) / len(stages)
        seconds += trials * (shown * study.task.places / study.task.panels + _SECONDS_TO_ANSWER)
    if faults:
        raise StudyError("\n".join(f"{place}: {fault}" for fault, place in faults.items()))
    minutes = seconds / (1 - study.session.catch_rate) / 60
    return Check(
        conditions, warnings, Schedule(study, seed=0).remaining, minutes, [*study.left_out]
    )


def _describe(condition: Condition, aspect: float) -> Iterator[str]:
    edit, (weakest, strongest) = condition.edit, condition.range
    varied = f"{edit.kind} from {weakest:g} to {strongest:g} ({edit.unit})"
    yield from [varied, *condition.procedure.describe()] if condition.varies else ["unedited"]
    for number, exemplar in enumerate(condition.exemplars, 1):
        yield from exemplar.settings.describe()
        reference = condition.scene(edit.neutral, exemplar=number, aspect=aspect)
        yield f"lasts {reference.duration:g} s, with its key event at {reference.key_time:g} s"
        for level in condition.range if condition.varies else ():
            scene = condition.scene(level, exemplar=number, aspect=aspect)
            measured = edit.read_back(scene, reference)
            allowed = READ_BACK_TOLERANCE * max(abs(level), abs(strongest - weakest) / 10)
            figures = [f"{name} {value:.4f}" for name, value in measured.items()]
            if not all(abs(value - level) <= allowed for value in measured.values()):
                raise StimulusError(
                    f"level {level:g} reads back as {', '.join(figures)}, so the stimulus is not "
                    "what it should be. Check the scene's settings with `limen preview`."
                )
            quantities = exemplar.settings.quantities(scene).items()
            figures += [f"{name} {value:.2f} {unit}" for (name, unit), value in quantities]
            yield f"level {level:g} reads back as {', '.join(figures)}"
