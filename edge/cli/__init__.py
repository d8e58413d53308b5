"""The `edge` command. Each subcommand imports what it needs, so that help and usage errors come at once."""

from typing import Annotated

from typer import Exit, Option

from edge.cli import footage, links, simulate, unit
from edge.core.version import __version__
from edge.system.terminal import new_app, run_app

app = new_app("Watch a track or passing wagons. Advisory only: this has no safety certification.")
app.add_typer(footage.app)
app.add_typer(unit.app)
app.add_typer(links.app)
app.add_typer(simulate.app)


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"rail-edge {__version__}")
        raise Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """The options that come before a subcommand."""


def main() -> None:
    run_app(app)
