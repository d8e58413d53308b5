import pytest

from edge.core.errors import InputError
from edge.linescan.inspection.classes import finding_classes, sound_classes
from edge.model.file import Metadata

VOC = """aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse motorbike person pottedplant
    sheep sofa train tvmonitor""".split()  # noqa: SIM905
VOC_FINDINGS = ["bird", "bottle", "cat", "cow", "dog", "horse", "person", "sheep"]


def model(classes):
    return Metadata(name="model", family="test", classes=classes)


@pytest.mark.parametrize(
    ("classes", "chosen", "findings"),
    [
        (VOC, None, VOC_FINDINGS),
        ([*VOC, "N/A", "straw"], None, [*VOC_FINDINGS, "straw"]),
        (
            ["Coupler", "wagon", "straw", "umbrella", "bicycle", "杂物", "link"],
            None,
            ["straw", "umbrella", "bicycle", "杂物"],
        ),
        (["person", "plastic bag", "train"], ["Plastic_Bag", "train"], ["plastic bag", "train"]),
    ],
)
def test_which_classes_are_findings(classes, chosen, findings):
    assert [classes[number] for number in finding_classes(chosen, model(classes), ["link"])] == findings


def test_a_coco_model_looks_for_people_animals_bags_and_bottles(shared_data):
    classes = next((shared_data / "models/darknet").glob("*.names")).read_text().splitlines()
    assert " ".join(classes[number] for number in finding_classes(None, model(classes), [])) == (
        "person bird cat dog horse sheep cow elephant bear zebra giraffe backpack handbag suitcase bottle"
    )


@pytest.mark.parametrize(
    ("classes", "chosen", "message"),
    [
        (VOC, ["dog", "persn"], "'persn'.*did you mean 'person'"),
        (["straw", "bag"], ["person"], "it has straw, bag"),
        (["coupler"], None, "every wagon would pass"),
    ],
)
def test_settings_under_which_every_wagon_would_pass_are_refused(classes, chosen, message):
    with pytest.raises(InputError, match=message):
        finding_classes(chosen, model(classes), [])


@pytest.mark.parametrize(
    ("classes", "chosen", "sound"),
    [
        (["normal", "missing"], None, [0]),
        (["track_bolt_missing", "track_bolt"], None, [1]),
        (["Bolt OK", "no bolt", "not ok", "cracked"], None, [0]),
        (["a", "b"], ["B"], [1]),
    ],
)
def test_an_unknown_class_of_bolt_is_a_defect(classes, chosen, sound):
    assert sound_classes(chosen, model(classes)) == sound


def test_a_bolt_model_without_a_sound_class_is_refused():
    with pytest.raises(InputError, match="sound_classes"):
        sound_classes(None, model(["class0", "class1"]))
