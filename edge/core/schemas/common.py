"""What the events and the status share."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from edge.core.motion import Direction
from edge.core.state import Provenance, Urgency

StateWord = Literal["clear", "caution", "danger", "fault"]
Count = Annotated[int, Field(ge=0)]
Box = Annotated[list[float], Field(min_length=4, max_length=4, description="x0, y0, x1, y1, in the source's pixels.")]

OptionalUrgency = Annotated[Urgency | None, Field(description="How soon to act. Null if there is no alarm.")]
Distances = Annotated[
    Provenance | None, Field(description="The source of the field of view, by which every distance scales.")
]


class Body(BaseModel):
    # A later release may add fields.
    model_config = ConfigDict(extra="allow", allow_inf_nan=False, use_attribute_docstrings=True)


class Position(Body):
    """Degrees in WGS 84; north and east are positive."""

    latitude: Annotated[float, Field(ge=-90, le=90)]
    longitude: Annotated[float, Field(ge=-180, le=180)]


class Header(Body):
    version: Literal[1]
    unit: str
    time: AwareDatetime
    """UTC by the unit's clock, which may be wrong and may jump."""
    clock_synced: bool
    """Whether a time service has set that clock."""
    boot: str
    """The kernel's boot id."""
    uptime_ms: Count
    """The time since that boot, which never jumps."""
    position: Position | None
    speed_mps: float | None = None
    direction: Direction | None = None
    recording: bool = False
    """Whether any of the unit's sources is a recording."""
