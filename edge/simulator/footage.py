"""Writes a ride or a train as a recording, and prints its truth as JSON Lines."""

import json
from dataclasses import asdict
from pathlib import Path

from edge.core.errors import InputError
from edge.simulator.ride import Ride
from edge.simulator.train import Train


def write_footage(footage: Ride | Train, path: Path) -> None:
    if isinstance(footage, Train):
        footage.write(path)
        records = [{"index": index, **asdict(wagon)} for index, wagon in enumerate(footage.truth.wagons, 1)]
    else:
        if path.suffix.lower() != ".mp4":
            raise InputError(f"{path}: this footage is a video, so its name must end in .mp4")
        footage.write_video(path)
        records = [{"frame": each, "objects": list(map(asdict, footage.truth(each)))} for each in range(len(footage))]
    for record in records:
        print(json.dumps({"version": 1, **record}))
