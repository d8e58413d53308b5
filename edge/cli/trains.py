"""Commands for the inspector of a line-scan portal."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

app = Typer()

INSTALLED = Path("/etc/rail-edge/unit.toml")


@app.command()
def ack(
    train: Annotated[str | None, Argument(metavar="[TRAIN]", help="Without it, the held trains are listed.")] = None,
    config: Annotated[
        Path | None, Option(help="The unit's configuration.", show_default=f"{INSTALLED}, or else unit.toml")
    ] = None,
) -> None:
    """Release the DANGER or FAULT that a failed or incomplete train holds."""
    from edge.cli.output import print_records
    from edge.config import load_config
    from edge.core.errors import InputError
    from edge.linescan.verdicts.held import acknowledge, held_trains

    default = INSTALLED if INSTALLED.parent.exists() else Path(INSTALLED.name)
    if not (config or default.is_absolute() or default.exists()):
        raise InputError(f"there is no {INSTALLED}, and no {default} here: name the unit's file with --config")
    state_dir = load_config(config or default).state_dir
    if train is None:
        print_records({"type": "train", **each.event("ended").details} for each in held_trains(state_dir))
    else:
        acknowledge(state_dir, train)
        print(f"train {train} is acknowledged")
