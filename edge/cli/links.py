"""Commands for the serial line and the outbox."""

import json
import re
import signal
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from edge.core.errors import EdgeError, InputError

app = Typer()


@app.command()
def listen(
    port: Annotated[Path, Argument(metavar="PORT", help="The locomotive's end of the serial line.")],
    baud: Annotated[int, Option(min=9600, max=4_000_000)] = 115200,
    unit: Annotated[str | None, Option(help="Believe only this unit.", show_default="the first heard")] = None,
    acknowledge: Annotated[bool, Option("--acknowledge", help="Answer each line.")] = False,
) -> None:
    """Read a unit's serial line as a locomotive should, and print the state. Silence is FAULT."""
    from edge.links.serial import listener

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    shown = None
    with suppress(KeyboardInterrupt), closing(listener.listen(port, baud, unit, acknowledge)) as records:
        for record in records:
            if not sys.stdout.isatty():
                print(json.dumps(record), flush=True)
            elif (text := listener.readable(record)) != shown:
                print(time.strftime("%X"), shown := text)


@app.command()
def resend(
    config: Annotated[Path, Argument(metavar="CONFIG.toml", help="The unit's configuration.")],
    numbers: Annotated[str, Argument(metavar="RANGE", help="The events' seq: 120-180, 120- (to the end) or 120.")],
    stream: Annotated[str | None, Option(help="The events' stream.", show_default="the present one")] = None,
    pictures: Annotated[bool, Option(help="Also send their pictures.")] = True,
) -> None:
    """Publish a range of events again from the outbox, whether or not the service is running."""
    from edge.config import load_config
    from edge.links.mqtt.resend import resend as resend_range

    match = re.fullmatch(r"\s*([0-9]{1,18})\s*(-\s*([0-9]{1,18})?)?\s*", numbers)
    first, last = (int(match[1]), int(match[3] or (10**18 if match[2] else match[1]))) if match else (0, 0)
    if not match or not 1 <= first <= last:
        raise InputError(f"a range is FIRST-LAST, FIRST- or one number, counted from 1; not {numbers!r}")
    sent = resend_range(load_config(config), stream and stream.lower(), range(first, last + 1), pictures)
    print(f"sent {len(sent)} events again, from seq {sent[0]} to {sent[-1]}")
    if absent := (sent[-1] if match[2] and not match[3] else last) - first + 1 - len(sent):
        raise EdgeError(f"{absent} events of that range are not in the outbox")


@app.command()
def schemas(folder: Annotated[Path, Argument(metavar="FOLDER", file_okay=False, help="Where to write them.")]) -> None:
    """Write the JSON Schemas of the status and of each type of event."""
    from edge.core.schemas import json_schemas

    folder.mkdir(parents=True, exist_ok=True)
    for name, schema in json_schemas().items():
        path = folder / f"{name}.json"
        path.write_text(json.dumps(schema, indent=1) + "\n")
        print(path)
