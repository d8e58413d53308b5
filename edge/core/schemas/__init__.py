"""The types of what a unit publishes. `edge schemas` makes the JSON Schemas from them."""

from typing import Any

from pydantic import TypeAdapter

from edge.core.schemas.events import EventBody, FaultEvent, LossEvent, ObstacleEvent, StateEvent, TrainEvent, WagonEvent
from edge.core.schemas.status import OfflineStatus, OnlineStatus

EVENTS: dict[str, type[EventBody]] = {
    "state": StateEvent,
    "obstacle": ObstacleEvent,
    "wagon": WagonEvent,
    "train": TrainEvent,
    "fault": FaultEvent,
    "loss": LossEvent,
}
STATUS: TypeAdapter[OnlineStatus | OfflineStatus] = TypeAdapter(OnlineStatus | OfflineStatus)


def json_schemas() -> dict[str, dict[str, Any]]:
    schemas = {name: model.model_json_schema() for name, model in EVENTS.items()}
    schemas |= {"event": EventBody.model_json_schema(), "status": STATUS.json_schema()}
    return {name: {"$schema": "https://json-schema.org/draft/2020-12/schema"} | each for name, each in schemas.items()}
