"""Asks for consent and the questionnaire, except for what the journal has already."""

from ...experiments import Study
from ...experiments.study.session_design import QuestionnaireItem
from ...experiments.trials.participant_io import Option, ParticipantIO, Question, numbered, pages_of
from ...experiments.trials.screen_text import fill
from ..recording.journal import Journal

_DIGITS = tuple(Option(digit, digit) for digit in "1234567890")
_DONE, _ERASE, _SKIP = range(len(_DIGITS), len(_DIGITS) + 3)


def ask_consent(study: Study, io: ParticipantIO, journal: Journal) -> bool:
    if not journal.consented:
        words = io.words
        question = Question(words.consent, numbered([words.agree, words.decline]))
        journal.append("consent", given=io.read([*pages_of(study.visit.consent), question]) == 0)
    return journal.consented


def ask_questionnaire(study: Study, io: ParticipantIO, journal: Journal) -> None:
    """Ask the remaining items. A simulated observer answers none of them."""
    asked = {event["name"] for event in journal.of("questionnaire")}
    for item in study.questionnaire:
        if item.name not in asked:
            answer = _choose(item, io) if item.answers else _type(item, io)
            journal.append("questionnaire", name=item.name, answer=answer)


def _skip(item: QuestionnaireItem, io: ParticipantIO) -> tuple[Option, ...]:
    return (Option(io.words.skip, "tab"),) if item.optional else ()


def _choose(item: QuestionnaireItem, io: ParticipantIO) -> str | None:
    options, aside = numbered(item.answers), _skip(item, io)
    choice = io.ask(Question(item.question, options, aside, "list", simulate=_nothing)).choice
    return None if choice in (None, len(options)) else item.answers[choice or 0]


def _type(item: QuestionnaireItem, io: ParticipantIO) -> int | None:
    assert item.range
    (lowest, highest), words = item.range, io.words
    aside = (Option(words.done, "return"), Option(words.erase, "backspace"), *_skip(item, io))
    typed, note, begun = "", "_", False
    while True:
        question = Question(
            item.question, _DIGITS, aside, "keypad", note=note, follows=begun, simulate=_nothing
        )
        choice, begun = io.ask(question).choice, True
        if choice is None or choice == _SKIP:
            return None
        if choice == _DONE and typed and lowest <= int(typed) <= highest:
            return int(typed)
        if choice == _DONE:
            typed, note = "", fill(words.out_of_range, lowest=lowest, highest=highest)
            continue
        # Room for a digit too many, so that 250 is refused and not taken for 25.
        longer = typed if choice == _ERASE else str(int(typed + _DIGITS[choice].label))
        typed = typed[:-1] if choice == _ERASE else longer[: len(str(highest)) + 1]
        note = f"{typed}_"


def _nothing(_curves: object) -> None:
    return None
