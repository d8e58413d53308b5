"""[clips], [rides], [health], [metrics] and [display]"""

from ipaddress import ip_address
from typing import Annotated

from pydantic import AfterValidator, Field, model_validator

from edge.config.base import FilePath, Section
from edge.config.links import is_loopback


def check_address(address: str) -> str:
    try:
        return str(ip_address("127.0.0.1" if address == "localhost" else address))
    except ValueError:
        raise ValueError("should be an IP address of this unit, without a port") from None


Address = Annotated[str, AfterValidator(check_address)]
Port = Annotated[int, Field(ge=1, le=65535)]


class ClipsConfig(Section):
    quota_mb: Annotated[float, Field(ge=0)] = 2000.0
    before_s: Annotated[float, Field(ge=0, le=20)] = 5.0
    after_s: Annotated[float, Field(ge=0, le=20)] = 5.0
    fps: Annotated[float, Field(ge=1, le=30)] = 5.0


class RidesConfig(Section):
    quota_mb: Annotated[float, Field(ge=0)] = 0.0
    fps: Annotated[float, Field(ge=1, le=30)] = 10.0


class HealthConfig(Section):
    hot_c: float = 95.0
    low_disk_mb: Annotated[float, Field(ge=0)] = 200.0


class MetricsConfig(Section):
    enabled: bool = True
    address: Address = "127.0.0.1"
    port: Port = 9477


class DisplayConfig(Section):
    address: Address = "127.0.0.1"
    port: Port = 8090
    logins_file: FilePath | None = None
    https_file: FilePath | None = None

    @model_validator(mode="after")
    def _check_logins(self) -> "DisplayConfig":
        if not (self.logins_file or is_loopback(self.address)):
            raise ValueError(f"other machines can reach the address {self.address}, so it needs a logins_file")
        return self
