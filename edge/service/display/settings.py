"""Turns what a fitter has clicked on the set-up page into TOML. Nothing is changed."""

import json
from bisect import bisect_left
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from edge.cab.geometry.ground import Ground, rail_centres_m
from edge.cab.geometry.mounting import CameraMounting
from edge.cab.masks import Masks
from edge.cab.track.reader import LEAST_SPAN_PX
from edge.config import CabConfig, CameraConfig
from edge.config.mistakes import explain_keys
from edge.core.errors import InputError
from edge.service.display.view import Query

# In tenths of a degree, from the widest lens to the longest, so that distances rise.
FIELDS_OF_VIEW = range(1500, 9, -1)


class Feet(BaseModel):
    """Someone who stands on the track, and the ground of the picture that shows them."""

    model_config = ConfigDict(allow_inf_nan=False)

    row: Annotated[float, Field(ge=0, le=1)]
    """In picture heights."""
    distance_m: Annotated[float, Field(gt=0)]
    horizon: Annotated[float, Field(gt=-10, lt=0.98)]
    span: Annotated[float, Field(ge=1e-3, le=100)]
    width: Annotated[int, Field(gt=0, le=65535)]
    height: Annotated[int, Field(gt=0, le=65535)]


def proposed_settings(camera: CameraConfig, query: Query, ground: Ground | None) -> dict[str, Any]:
    """With the keys that are set already, so that the TOML takes the place of the camera's whole table.

    `ground` is that of the camera's newest frame.
    """
    keys = camera.cab.model_dump(mode="json", exclude_unset=True)
    try:
        if "feet" in query:
            keys["field_of_view_deg"] = field_of_view_deg(Feet.model_validate_json(query["feet"]), camera.cab)
        if "masks" in query:
            keys["masks"] = json.loads(query["masks"])
        if keys.get("masks") == []:
            del keys["masks"]
        proposed = CabConfig.model_validate(keys)
    except ValidationError as error:
        raise InputError("\n".join(explain_keys(error, CabConfig))) from None
    except ValueError:
        raise InputError("the masks should be a list of polygons") from None
    if ground and proposed.masks and _hides_track(proposed, replace(ground, masked_rows=0)):
        raise InputError("A mask lies over the track ahead, so the unit would refuse it. Undo it, and draw it smaller.")
    lines = ["[camera.cab]", *(f"{key} = {_toml(value)}" for key, value in keys.items())]
    return {"toml": "\n".join(lines), "field_of_view_deg": keys.get("field_of_view_deg")}


def field_of_view_deg(feet: Feet, config: CabConfig) -> float:
    """That with which the unit would read their distance."""
    if feet.row <= feet.horizon:
        raise InputError("That is above the horizon. Click where the feet touch the ground.")
    mounting = CameraMounting(horizon=feet.horizon, span=feet.span)

    def distance_m(tenths: int) -> float:
        lens = config.model_copy(update={"field_of_view_deg": tenths / 10})
        ground = Ground.under(mounting, lens, feet.width, feet.height)
        height_m = ground.camera_height_m
        return ground.distance_of(ground.scale_at(feet.row * feet.height) * height_m / (height_m + lens.rail_height_m))

    index = bisect_left(FIELDS_OF_VIEW, feet.distance_m, key=distance_m)
    if not 0 < index < len(FIELDS_OF_VIEW):
        raise InputError("No lens would show feet there at that distance. Check the distance, and click again.")
    return FIELDS_OF_VIEW[index] / 10


def _hides_track(config: CabConfig, ground: Ground) -> bool:
    return Masks(config, ground.width, ground.height).hide_track_ahead(ground, LEAST_SPAN_PX / rail_centres_m(config))


def _toml(value: Any) -> str:
    """JSON's strings, numbers and lists are TOML's too."""
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_toml(key)} = {_toml(each)}' for key, each in value.items())}}}"
    if isinstance(value, list) and value and isinstance(value[0], list):
        return "[\n" + "".join(f"  {json.dumps(each)},\n" for each in value) + "]"
    return json.dumps(value, ensure_ascii=False)
