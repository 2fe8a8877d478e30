"""Converts trials and the schedule's state into the fields of journal events."""

from collections.abc import Iterable
from typing import Any

from ...analysis.files import PracticeRecord, TrackRecord
from ...analysis.records.journal import EventLog
from ...experiments.scheduling.schedule import Schedule
from ...experiments.trials.trial import Response, Showing, Trial


def proposal(trial: Trial) -> dict[str, Any]:
    """Return the fields that the schedule decided."""
    return {
        "trial": trial.number,
        "block": trial.block,
        "kind": trial.kind,
        "condition": trial.stimulus.condition.name,
        "exemplar": trial.stimulus.exemplar,
        "track": trial.track,
        "level": trial.stimulus.shown_level,
        "place": trial.place,
        "versus": trial.versus and trial.versus.condition.name,
        "versus_level": trial.versus and trial.versus.shown_level,
        "versus_exemplar": trial.versus and trial.versus.exemplar,
        "repeat_of": trial.earlier[0] if trial.earlier else None,
    }


def result(trial: Trial, response: Response) -> dict[str, Any]:
    """Return the fields that say what was shown and answered."""
    timed = [shown.presentation for shown in response.shown if not shown.looped]
    durations = [one.duration for one in timed if one.duration is not None]
    own = next(shown.presentation for shown in response.shown if trial.stimulus in shown.stimuli)
    return {
        "response": response.label,
        "outcome": response.outcome,
        "value": response.value,
        "position": response.position,
        "rt": response.rt,
        "device": response.device,
        "replays": max(shown.replay for shown in response.shown),
        "onset": timed[0].onset,
        "duration": round(sum(durations), 4) if durations else None,
        "frames": sum(len(one.flips) for one in timed) or None,
        "dropped_frames": response.dropped_frames,
        **{key: getattr(own, key) for key in ("distance_m", "height_px", "height_deg")},
        "shown": showings(response.shown),
    }


def schedule_state(schedule: Schedule, known: EventLog | None = None) -> dict[str, Any]:
    """Return how the tracks and the practice stand, less what the `known` events say already."""
    known = known or EventLog()
    tracks = [
        TrackRecord(
            condition=one.condition.name,
            track=one.track.name,
            trials=one.track.trials,
            reversals=one.track.reversals,
            ended=one.ended,
            at_limit=one.track.at_limit,
        )
        for part in schedule.parts
        for one in part.main.series
        if one.track.name and one.condition.procedure.adaptive
    ]
    practice = [
        PracticeRecord(block=part.block.name, scores=own.scores, passed=own.passed)
        for part in schedule.parts
        if (own := part.practice) and own.scores
    ]
    state = {
        "tracks": [t.model_dump() for t in tracks if t != known.tracks.get((t.condition, t.track))],
        "practice": [
            p.model_dump(mode="json") for p in practice if p != known.practice.get(p.block)
        ],
        "failed_practice": schedule.failed_practice,
        "finished": schedule.trial is None,
    }
    return {key: value for key, value in state.items() if value}


def showings(every: Iterable[Showing]) -> list[dict[str, Any]]:
    """Record enough to rebuild each showing, in order of time and then from left to right."""
    return [
        {
            "stimuli": [
                {
                    "condition": stimulus.condition.name,
                    "exemplar": stimulus.exemplar,
                    "level": stimulus.level,
                    "unedited": stimulus.unedited,
                }
                for stimulus in shown.stimuli
            ],
            "size": list(shown.size),
            "replay": shown.replay,
            "looped": shown.looped,
            **({"after": shown.after} if shown.looped else vars(shown.presentation)),
        }
        for shown in every
    ]
