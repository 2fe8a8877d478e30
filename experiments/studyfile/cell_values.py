"""Parse a spreadsheet's cell as the type that its key declares. Nothing is evaluated."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Self, Union, get_args, get_origin

from ...analysis.tables.cells import label
from .messages import short

_CLOSERS = {"[": "]", "(": ")"}
_QUOTES = "\"'“”‘’"
_BETWEEN_NUMBERS = re.compile(r"\s*[;|]\s*|,\s+|\s+(?:to|[-–])\s+|\s+")
_DASH = re.compile(r"(?<=\d)(?:[-–]|\.\.)(?=[\d.-])")
_AS_A_NUMBER_PRINTS = re.compile(r"[-−]?(0|[1-9]\d{0,8})([.,]\d+)?")
_LIKE_A_DATE = re.compile(
    r"\d:\d\d|\d[/.-]\d+[/.-]\d|^\d{1,2}[-.] ?[^\W\d]{3}|^[^\W\d]{3}[-. ]\d\d$"
)
DATE_FIX = (
    "The spreadsheet may have made a date or a time of it: format the cell as text, and retype it"
)


class CellText(str):
    """Text whose type is not known until its key is."""

    _read_number: Callable[[str], float | None]
    _decimal_commas: bool

    @classmethod
    def of(cls, text: str, numbers: Callable[[str], float | None], decimal_commas: bool) -> Self:
        cell = cls(text)
        cell._read_number, cell._decimal_commas = numbers, decimal_commas
        return cell

    def read(self, annotation: Any) -> object:
        """Parse the cell as that type, or raise ValueError with the fix.

        Whatever is returned as text is left for the setting to validate.
        """
        kinds = [*alternatives(annotation)]
        if lists := [kind for kind in kinds if get_origin(kind) in (tuple, list)]:
            if int in kinds and self.isdecimal():  # a count, or else a list
                return self._number()
            item, *rest = get_args(lists[0]) or (str,)
            if Path in (items := [*alternatives(item)]):
                return [name.strip() for name in self.split(";")] if ";" in self else str(self)
            pair = len(rest) == 1 and rest[0] is not Ellipsis
            parts = self._numbers(pair) if {int, float} & {*items} else self._words()
            return [part.read(item) for part in parts]
        if kinds == [bool]:
            return {"1": True, "0": False}.get(label(self), str(self))
        if {int, float} & {*kinds} and (str not in kinds or self.isdecimal()):
            return self._number()
        return str(self)

    def values(self) -> list[Self]:
        """Split a list whose type is not declared, such as a factor's, into its items."""
        return self._words() if re.search(r"[^\W\d]", self) else self._numbers(pair=False)

    @property
    def is_number(self) -> bool:
        """Whether it is a plain number. 007 and 1e3 are not, as they would print differently."""
        return bool(_AS_A_NUMBER_PRINTS.fullmatch(self))

    def _number(self) -> float:
        try:
            number = self._read_number(self)
        except ValueError as error:
            raise ValueError(f"{short(str(self))} {error}") from None
        if number is None:
            fix = "Write the number alone, with no unit"
            fix = "No formula is calculated here: type its result" if self[:1] == "=" else fix
            fix = DATE_FIX if _LIKE_A_DATE.search(self) else fix
            raise ValueError(f"{short(str(self))} is not a number. {fix}")
        return int(number) if number.is_integer() else number

    def _inside(self) -> str:
        return self[1:-1].strip(" ,") if _CLOSERS.get(self[:1]) == self[-1:] else str(self)

    def _parts(self, texts: list[str]) -> list[Self]:
        bare = (text.strip().strip(_QUOTES) for text in texts)
        return [self.of(text, self._read_number, self._decimal_commas) for text in bare if text]

    def _words(self) -> list[Self]:
        text = self._inside()
        return self._parts(re.split(r"[;|]" if re.search(r"[;|]", text) else ",", text))

    def _numbers(self, pair: bool) -> list[Self]:
        text = self._inside()
        if _LIKE_A_DATE.search(text) and not re.fullmatch(r"[\d.]+-[\d.]+", text):
            return self._parts([text])
        if len(parts := _BETWEEN_NUMBERS.split(text)) > 1:
            return self._parts(parts)
        if pair and len(parts := _DASH.split(text)) == 2:
            return self._parts(parts)
        if re.fullmatch(r"-?\d+,\d+", text) and not (pair and text != self):
            if self._decimal_commas:
                return self._parts([text])
            one, two = text.replace(",", "."), text.replace(",", "; ")
            raise ValueError(f"{text!r} could be one number or two. Write {one}, or {two}")
        if self._decimal_commas and re.fullmatch(r"[\d-]+(,[\d-]+){2,}", text):
            raise ValueError(f"the commas in {short(text)} could be decimal. Put ; between numbers")
        return self._parts(text.split(","))


def alternatives(annotation: Any) -> Iterator[Any]:
    """Yield the types that an annotation allows, apart from None."""
    if get_origin(annotation) is Annotated:
        yield from alternatives(get_args(annotation)[0])
    elif get_origin(annotation) in (Union, UnionType):
        for one in get_args(annotation):
            yield from alternatives(one)
    elif annotation is not NoneType:
        yield annotation
