"""The `measure` command, for objective measures."""

import os
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..text.names import printable
from .output import AsJson, print_json, progress_bar, tell

if TYPE_CHECKING:
    from ..stimuli import Measures


def measure(
    clip: Annotated[
        str,
        typer.Argument(
            metavar="CLIP|DIR", help="BVH, AMC, C3D, glTF or GLB; cmu:124_01; or a data folder."
        ),
    ],
    against: Annotated[
        str | None, typer.Option(metavar="CLIP", help="Another clip, to compare it with.")
    ] = None,
    natural: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE-OR-FOLDER", help="Natural motion to train on; repeat it for more."
        ),
    ] = None,
    model: Annotated[
        str, typer.Option(metavar="gmm|hmm", help="Gaussian mixtures, or hidden Markov models.")
    ] = "gmm",
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Plots over time (.png, .pdf, .svg), or a .csv."),
    ] = None,
    study: Annotated[
        str | None, typer.Option(help="For a data folder: the study that it was recorded with.")
    ] = None,
    inputs: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For a data folder: where the study's files are now."),
    ] = None,
    pictures: Annotated[
        bool | None,
        typer.Option(
            help="For a data folder: compare the pictures too; by default if any stimulus is "
            "simplified."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Give the objective measures of a clip, or of each recorded trial's stimulus."""
    from ..stimuli import measure_clip
    from ..stimuli.measures.series import require_format

    if model != "gmm" and not natural:
        raise typer.BadParameter("--model needs --natural, the clips to train it on.")
    if study or os.path.isdir(clip):  # noqa: PTH112 - Path.is_dir raises on an overlong name
        if against or out:
            raise typer.BadParameter("--against and --out go with a clip, not a data folder.")
        options = {"natural": natural or (), "model": model, "pictures": pictures, "inputs": inputs}
        return _measure_trials(clip, study, options, as_json)
    if Path(clip).suffix.lower() in (".toml", ".csv", ".json", ".jsonl"):
        raise typer.BadParameter(
            "that is no motion file. For a study's stimuli, give the folder of its sessions: "
            "limen measure DIR --study STUDY"
        )
    if inputs or pictures is not None:
        raise typer.BadParameter("--inputs and --pictures go with a data folder, not a clip.")
    if out:
        require_format(out)  # before the training
    found = measure_clip(clip, against, natural=natural or (), model=model)
    if out:
        found.write(out)
        tell(f"Wrote {out}")
    return print_json(found.to_dict()) if as_json else _print_table(found)


def _measure_trials(data: str, study: str | None, options: dict[str, Any], as_json: bool) -> None:
    from ..runner import measure_trials

    with progress_bar("Stimuli") as progress:
        tables = [*map(str, measure_trials(data, study, progress=progress, **options))]
    tell("`limen report` and `limen group` now tie these measures to the answers.")
    return print_json(tables) if as_json else print(*tables, sep="\n")


def _print_table(found: "Measures") -> None:
    print(printable(found.title))
    for name, one in found.items():
        figure = f"{'-':>10}" if one.value is None else f"{one.value:>z10.4g} {one.unit}"
        print(f"  {name:<22}{figure:<28}{one.note}".rstrip())
    print("\nNotes:\n" * bool(found.notes), end="")
    for note in found.notes:
        print(textwrap.fill(printable(note), 100, initial_indent="- ", subsequent_indent="  "))


COMMANDS = (measure,)
