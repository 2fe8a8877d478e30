"""What each line of a journal has to hold. Keys and events that are not listed here are ignored."""

from datetime import datetime
from typing import Annotated, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from ..files import (
    ConditionRecord,
    ExclusionRules,
    Fingerprint,
    MeasuresRecord,
    PracticeRecord,
    Still,
    TrackRecord,
)

MAX_PIXELS = 32_768  # along one side of a screen

_Count = Annotated[int, Field(ge=0, lt=2**53)]
_Number = Annotated[int, Field(ge=1, lt=2**53)]
_Seconds = Annotated[float, Field(ge=0, le=1e7)]
_Side = Annotated[int, Field(ge=1, le=MAX_PIXELS)]
_Flag = Literal[0, 1] | bool


def _is_time(text: str) -> str:
    moment = datetime.fromisoformat(text)
    if moment.tzinfo is None or not 1970 < moment.year < 3000:
        raise ValueError("it has to be a time with its zone, such as 2026-01-05T10:00:00+00:00")
    return text


class _Strict(BaseModel):
    model_config = ConfigDict(extra="ignore", allow_inf_nan=False, defer_build=True)


class Line(_Strict):
    """Any event. Each may report the tracks and the practice that it changed."""

    event: str
    time: Annotated[str, AfterValidator(_is_time)]
    tracks: list[TrackRecord] = []
    practice: list[PracticeRecord] = []
    failed_practice: bool = False
    finished: bool = False


class _Kind(_Strict):
    kind: str


class _Staircase(_Strict):
    starts: list[str]
    up: PositiveInt
    down: PositiveInt
    fast_start: bool
    reversals: PositiveInt
    max_trials: PositiveInt


class _OwnLevels(_Strict):
    unit: str = ""
    neutral: float


class _Alternatives(_Strict):
    alternatives: _Number


class _Settings(_Kind):
    """A plugin's settings may be of any type, so only those of built-in kinds are checked."""

    model_config = ConfigDict(extra="allow")
    built_in: ClassVar[dict[str, type[_Strict]]] = {}

    @model_validator(mode="after")
    def _has_its_settings(self) -> Self:
        if model := self.built_in.get(self.kind):
            model.model_validate(self.model_extra, strict=True)
        return self


class _Edit(_Settings):
    built_in: ClassVar = {"media": _OwnLevels, "transition": _OwnLevels}


class _HeldEdit(_Edit):
    level: float


class _Procedure(_Settings):
    built_in: ClassVar = {"staircase": _Staircase}


class _Task(_Settings):
    built_in: ClassVar = {"n-afc": _Alternatives, "odd-one-out": _Alternatives}

    question: str
    answers: list[str]


class _Condition(_Strict):
    name: str
    exemplars: list[_Kind] = Field(min_length=1)
    factors: list[dict[str, str | float]]
    edit: _Edit
    hold: list[_HeldEdit] = []
    range: tuple[float, float]
    procedure: _Procedure
    task: _Task
    block: str
    groups: list[str]

    @model_validator(mode="after")
    def _has_factors_for_each_exemplar(self) -> Self:
        if len(self.factors) != len(self.exemplars):
            raise ValueError("`factors` needs one entry for each exemplar")
        return self


class _Practice(_Strict):
    trials: _Number
    criterion: float
    rounds: PositiveInt
    required: bool


class _Block(_Strict):
    name: str
    practice: _Practice | None


class _SessionSettings(_Strict):
    fixation: _Seconds
    most_repeats: NonNegativeInt


class _Visit(_Strict):
    consent: list[str]


class _DisplaySettings(_Strict):
    quality: Literal["full", "light"] = "full"


class _Study(_Strict):
    name: str
    plugins: list[str] = []
    session: _SessionSettings
    display: _DisplaySettings
    visit: _Visit
    exclude: ExclusionRules
    block: list[_Block]
    condition: list[_Condition] = Field(min_length=1)


class _Display(_Strict):
    kind: str
    size: tuple[_Side, _Side] = (1, 1)
    refresh_rate: Annotated[float, Field(ge=1)] | None = None
    gamma: list[Annotated[float, Field(gt=0)]] | None = None


class _Run(Line):
    display: _Display
    versions: dict[str, str]
    study_folder: str = ""  # only in format 1
    conditions: list[ConditionRecord] = []
    fingerprints: dict[str, Fingerprint] = {}
    changes: list[str] = []

    @model_validator(mode="after")
    def _names_limen(self) -> Self:
        if "limen" not in self.versions:
            raise ValueError("`versions` lacks limen's own")
        return self


class _Start(_Run):
    format: PositiveInt
    study: _Study
    participant: str
    session: _Number
    seed: int
    observer: str | None
    inputs: dict[str, str]


class _Stimulus(_Strict):
    condition: str
    exemplar: PositiveInt
    level: float
    unedited: bool


class _Showing(_Strict):
    stimuli: list[_Stimulus] = Field(min_length=1)
    size: tuple[_Side, _Side]
    replay: _Count
    looped: bool
    after: _Seconds | None = None
    duration: _Seconds | None = None
    flips: list[float] = []
    moments: list[float] = []

    @model_validator(mode="after")
    def _is_timed(self) -> Self:
        if self.moments and (len(self.moments) != len(self.flips) or self.duration is None):
            raise ValueError("`moments` needs a `duration`, and as many `flips` as it has entries")
        if self.looped and self.after is None:
            raise ValueError("a looped showing needs `after`")
        return self


class _Example(Line):
    block_name: str
    shown: list[_Showing] = Field(min_length=1)


class _Trial(_Example):
    trial: PositiveInt
    block: _Number
    kind: Literal["main", "catch", "practice"]
    condition: str
    exemplar: PositiveInt
    track: str | None
    level: float | None
    place: _Count
    versus: str | None
    versus_level: float | None
    versus_exemplar: PositiveInt | None = None
    repeat_of: _Number | None
    confidence: _Number | None
    fault: Literal["deadline", "dropped-frames"] | None
    counted: _Flag
    reversal: _Flag
    response: str | None
    outcome: _Flag | None
    value: float | None
    position: str | None
    rt: float | None
    device: str | None
    replays: _Count
    onset: float | None
    duration: float | None
    frames: _Count | None
    dropped_frames: _Count
    distance_m: float | None
    height_px: float | None
    height_deg: float | None


class _Consent(Line):
    given: bool


class _Slot(Line):
    slot: _Number
    group: str | None
    blocks: list[str]
    swapped: bool
    refill: bool = False


class _Answer(Line):
    name: str
    answer: str | float | None


class _Rename(Line):
    participant: str = Field(min_length=1)


class _Still(Still):
    file: str = Field(pattern=r"^stills/[\w-]+\.png$")  # `limen rebuild` writes to it
    panel: tuple[_Side, _Side] | None = None


class _Stills(Line):
    stills: dict[str, list[_Still]]  # by condition


class _Measures(Line):
    record: MeasuresRecord
    levels: list[float | None] = Field(min_length=1)  # for each trial
    values: list[list[float | None]]  # for each trial: its measures, then its reference's

    @model_validator(mode="after")
    def _is_rectangular(self) -> Self:
        widths = {len(row) for row in self.values}
        if len(self.levels) != len(self.values) or widths - {2 * len(self.record.units)}:
            raise ValueError("`values` needs a row for each level, and two entries for each unit")
        return self


LINES: dict[str, type[Line]] = {
    "start": _Start,
    "resume": _Run,
    "trial": _Trial,
    "example": _Example,
    "consent": _Consent,
    "slot": _Slot,
    "questionnaire": _Answer,
    "rename": _Rename,
    "stills": _Stills,
    "measures": _Measures,
}
