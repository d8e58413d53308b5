"""Commands for whoever installs and looks after a unit."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from edge.core.errors import EdgeError

app = Typer()


@app.command()
def check(
    config: Annotated[Path, Argument(metavar="CONFIG.toml", help="The unit's configuration.")],
    pictures: Annotated[
        Path | None, Option(metavar="FOLDER", help="Where each camera's picture goes.", show_default="state_dir")
    ] = None,
) -> None:
    """Try the configuration, disk, models, back ends, cameras, broker and ports, and say how to mend what fails."""
    from edge.config import load_config

    settings = load_config(config)
    from edge.cli.check.unit import check_unit

    failures = []
    for part, result in check_unit(settings, pictures or settings.state_dir):
        print(f"{'FAILED' if result.status == 'failed' else result.status:8}{part}: {result.text}", flush=True)
        if result.remedy:
            print(f"{'':8}to mend it: {result.remedy}", flush=True)
        if result.status == "failed":
            failures.append(part)
    if failures:
        raise EdgeError(f"the unit is not ready: {', '.join(dict.fromkeys(failures))}")
