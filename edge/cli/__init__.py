"""The `edge` command. Each subcommand imports what it needs, so that help and usage errors come at once."""

from edge.cli import footage, links, simulate, unit
from edge.system.terminal import new_app, run_app

app = new_app("Watch a track or passing wagons. Advisory only: this has no safety certification.")
app.add_typer(footage.app)
app.add_typer(unit.app)
app.add_typer(links.app)
app.add_typer(simulate.app)


def main() -> None:
    run_app(app)
