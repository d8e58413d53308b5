"""Two settings of a stock Jetson that get in the unit's way: its power mode, and its driver for braille displays."""

import re
from collections.abc import Iterator
from pathlib import Path

from edge.cli.check import Result, passed, warned

ROOT = Path("/")
"""Where the system's own files are looked for."""
_CH340 = "1a86/7523/"
"""The start of the USB id of the commonest serial adapter, which one braille display shares."""
_POWER_MODE = re.compile(r"^\s*<\s*POWER_MODEL\s+ID=(\d+)\s+NAME=([^\s>]+)", re.MULTILINE)
"""A mode's heading in nvpmodel.conf. Its name holds its budget, such as 15W or MODE_30W, unless it is MAXN."""


def check_power_mode() -> Iterator[Result]:
    """Says nothing on a computer that has no power modes."""
    try:
        table, status = ((ROOT / name).read_text() for name in ("etc/nvpmodel.conf", "var/lib/nvpmodel/status"))
    except FileNotFoundError:
        return
    names = {int(number): name for number, name in _POWER_MODE.findall(table)}
    if not (in_use := re.search(r"pmode:(\d+)", status)) or (number := int(in_use[1])) not in names:
        return
    watts = {each: int(budget[1]) for each, name in names.items() if (budget := re.search(r"(\d+)W", name))}
    # MAXN has no budget and may throttle, so it is accepted and not advised.
    if number in watts and watts[number] < watts[best := max(watts, key=watts.__getitem__)]:
        remedy = f"if the supply and the cooling allow {names[best]}, run `sudo nvpmodel -m {best}`"
        yield warned(f"nvpmodel is set to {names[number]}, which slows the GPU and the CPU", remedy)
    else:
        yield passed(f"nvpmodel is set to {names[number]}")


def remedy_for_ch340() -> str | None:
    """If such an adapter is plugged in and has no serial port."""
    interfaces = (ROOT / "sys/bus/usb/devices").glob("*:*/uevent")
    if not any(f"PRODUCT={_CH340}" in each.read_text() and not any(each.parent.glob("tty*")) for each in interfaces):
        return None
    if _brltty_claims_ch340():
        return "brltty has taken the CH340 adapter for a braille display: `sudo apt remove brltty`, and plug it in anew"
    return "a CH340 adapter has no driver: install the kernel module ch341, or use an FTDI or CP210x adapter"


def _brltty_claims_ch340() -> bool:
    # A file in /etc replaces the one of its name in /usr/lib, which is how such a rule is switched off.
    rules = {path.name: path for top in ("usr/lib", "etc") for path in ROOT.glob(f"{top}/udev/rules.d/*brltty*.rules")}
    return any(re.search(rf"^[^#\n]*{_CH340}", path.read_text(), re.MULTILINE) for path in rules.values())
