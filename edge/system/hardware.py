"""Which computer this is, and the back ends that may run on one."""

import hashlib
from pathlib import Path
from typing import Literal

BackendName = Literal["auto", "tensorrt", "openvino", "onnxruntime", "onnxruntime-cuda", "onnxruntime-cpu"]

PERMANENT_ADDRESS = b"0"


def hardware_id(sysfs: Path = Path("/sys")) -> str:
    """From a Jetson module's serial number, or else a built-in network port's address. The same for every user.

    Whatever is on the disk, such as /etc/machine-id, would be cloned with it.
    """
    mark = _read(sysfs / "firmware/devicetree/base/serial-number") or min(_built_in_addresses(sysfs), default=b"")
    return hashlib.sha256(mark).hexdigest()[:16]


def _built_in_addresses(sysfs: Path) -> list[bytes]:
    ports = [device.parent for device in sysfs.glob("class/net/*/device") if "/usb" not in str(device.resolve())]
    permanent = [port for port in ports if _read(port / "addr_assign_type") == PERMANENT_ADDRESS]
    return [address for port in permanent if (address := _read(port / "address"))]


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes().strip(b"\0\n ")
    except OSError:
        return b""
