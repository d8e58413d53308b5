"""What a model's classes mean. Names are compared without regard to letter case, spaces, '_' and '-'."""

import difflib
import re
from collections.abc import Iterable, Sequence
from functools import cache

from edge.core.errors import InputError
from edge.model.file import Metadata

COUPLERS = ("coupler", "coupling")
# COCO's classes other than people, animals, bags and bottles, with Pascal VOC's spellings and COCO's unused names.
_COCO_OTHERS = """bicycle car motorcycle airplane bus train truck boat trafficlight firehydrant stopsign parkingmeter
    bench umbrella tie frisbee skis snowboard sportsball kite baseballbat baseballglove skateboard surfboard
    tennisracket wineglass cup fork knife spoon bowl banana apple sandwich orange broccoli carrot hotdog pizza donut
    cake chair couch pottedplant bed diningtable toilet tv laptop mouse remote keyboard cellphone microwave oven toaster
    sink refrigerator book clock vase scissors teddybear hairdrier toothbrush aeroplane motorbike sofa tvmonitor
    hairdryer streetsign hat shoe eyeglasses plate mirror window desk door blender hairbrush"""
_OWN_PARTS = """coupler coupling gap buffer train wagon railcar carriage locomotive bogie wheel axle rail track
    background normal na"""
_SOUND_WORDS = "normal present sound good intact ok bolt bolts nut screw fastener track rail bogie 正常 螺栓"


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


@cache
def _key(name: str) -> str:
    return "".join(_words(name)) or name


def numbers_of(names: Iterable[str], model: Metadata) -> list[int]:
    keys = set(map(_key, names))
    return [number for number, name in enumerate(model.classes) if _key(name) in keys]


def numbers_set_by(setting: str, names: Sequence[str], model: Metadata) -> list[int]:
    """A misspelt class would never be found, and every wagon would pass."""
    for name in names:
        if not numbers_of([name], model):
            near = difflib.get_close_matches(name.casefold(), model.classes, 1)
            hint = f"did you mean {near[0]!r}?" if near else f"it has {', '.join(model.classes[:100])}"
            raise InputError(f"{setting} names {name!r}, which is not a class of {model.name}: {hint}")
    return numbers_of(names, model)


def is_general(model: Metadata) -> bool:
    """Trained on COCO or the like. A railway's own model may know a bicycle, but not most of a household."""
    return len(numbers_of(_COCO_OTHERS.split(), model)) >= 12 and bool(numbers_of(["train"], model))


def finding_classes(chosen: Sequence[str] | None, model: Metadata, couplers: Sequence[str]) -> list[int]:
    if chosen is not None:
        return numbers_set_by("objects.classes", chosen, model)
    ignored = [*_OWN_PARTS.split(), *couplers]
    if is_general(model):
        ignored += _COCO_OTHERS.split()
    found = sorted(set(range(len(model.classes))) - set(numbers_of(ignored, model)))
    if not found:
        raise InputError(
            f"{model.name} finds only parts of a train ({', '.join(model.classes)}), so every wagon would pass: "
            "use a model of foreign objects, or name the findings in objects.classes"
        )
    return found


def sound_classes(chosen: Sequence[str] | None, model: Metadata) -> list[int]:
    """Any other class is a defect, so an unknown name fails a wagon and never passes one."""
    if chosen is not None:
        return numbers_set_by("bolts.sound_classes", chosen, model)
    known = set(_SOUND_WORDS.split())
    sound = [number for number, name in enumerate(model.classes) if known.issuperset(_words(name) or [name])]
    if not sound:
        raise InputError(
            f"which class of {model.name} is a sound bolt ({', '.join(model.classes[:100])})? Set bolts.sound_classes"
        )
    return sound
