"""Named kinds of things, each a class of typed settings."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """Checked when made, and never changed."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


class Kind(Settings):
    """Settings that a study file picks by name."""

    kind: ClassVar[str]

    @classmethod
    def summary(cls) -> str:
        return (inspect.getdoc(cls) or "").partition("\n")[0]

    def as_table(self, folder: Path | None = None) -> dict[str, Any]:
        """As a study file in that folder would give it, with every default filled in."""
        return {"kind": self.kind, **self.model_dump(mode="json", context={"folder": folder})}


K = TypeVar("K", bound=Kind)
Registered = TypeVar("Registered", bound=type[Kind])


class Registry(Mapping[str, type[K]], Generic[K]):
    def __init__(self) -> None:
        self._kinds: dict[str, type] = {}

    def register(self, name: str) -> Callable[[Registered], Registered]:
        def add(kind: Registered) -> Registered:
            if name in self._kinds:
                raise ValueError(f"the name '{name}' is taken")
            kind.kind = name
            self._kinds[name] = kind
            return kind

        return add

    def __getitem__(self, name: str) -> type[K]:
        return self._kinds[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._kinds)

    def __len__(self) -> int:
        return len(self._kinds)
