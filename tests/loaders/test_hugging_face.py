import numpy as np
import pytest

pytest.importorskip("torch")
pytest.importorskip("transformers")

import torch
import transformers

from edge.core.errors import InputError
from edge.core.picture import BgrPicture
from edge.model.fitting import fitted
from export.loaders import load_network
from tests.loaders import checks

SIZE = (64, 96)
LABELS = {0: "N/A", 1: "person", 2: "N/A", 3: "行人"}
IMAGENET = {"mean": np.array([0.485, 0.456, 0.406]) * 255, "deviation": np.array([0.229, 0.224, 0.225]) * 255}
SHARED = {"d_model": 16, "encoder_layers": 1, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16, "num_queries": 8}
SHARED |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "id2label": LABELS}
RESNET = {"embedding_size": 8, "hidden_sizes": [8] * 4, "depths": [1] * 4, "layer_type": "basic"}


def tiny_model(kind):
    if kind == "detr":
        backbone = transformers.ResNetConfig(**RESNET, out_indices=[4])
        config = transformers.DetrConfig(backbone_config=backbone, decoder_layers=1, **SHARED)
    else:
        config = transformers.AutoConfig.for_model(
            kind,
            backbone_config=transformers.RTDetrResNetConfig(**RESNET, out_indices=[3, 4]),
            encoder_in_channels=[8, 8],
            feat_strides=[16, 32],
            encode_proj_layers=[1],
            encoder_hidden_dim=16,
            decoder_in_channels=[16, 16],
            num_feature_levels=2,
            decoder_n_levels=2,
            decoder_layers=2,
            **SHARED,
        )
    torch.manual_seed(0)
    model = transformers.AutoModelForObjectDetection.from_config(config)
    return checks.enliven(model, lambda model: model(torch.tensor(checks.planes(checks.patterns(SIZE)))))


def assert_matches_transformers(network, model, pixels, **colours):
    with torch.no_grad():
        found = model(torch.tensor(checks.planes(pixels, **colours)))
    scores = found.logits.softmax(2) if network.family == "detr" else found.logits.sigmoid()
    kept = [index for index, name in sorted(model.config.id2label.items()) if name != "N/A"]
    boxes = checks.corners_of(found.pred_boxes.numpy()) * (network.size[::-1] * 2)
    checks.assert_matches(network, pixels, boxes, scores.numpy()[..., kept])


@pytest.mark.parametrize("kind", ["detr", "rt_detr", "d_fine"])
def test_each_kind_runs_everywhere_as_in_transformers(kind, tmp_path):
    model = tiny_model(kind)
    model.save_pretrained(tmp_path)
    processor = transformers.DetrImageProcessor if kind == "detr" else transformers.RTDetrImageProcessor
    processor(size={"height": SIZE[0], "width": SIZE[1]}).save_pretrained(tmp_path)
    network = load_network(str(tmp_path), None)
    assert (network.size, network.classes, network.fit, network.nms_iou) == (SIZE, ["person", "行人"], "stretch", None)
    assert_matches_transformers(network, model, checks.patterns(SIZE), **(IMAGENET if kind == "detr" else {}))
    assert not {node.op_type for node in network.graph.graph.node} & {"BatchNormalization", "Sin", "CumSum", "If"}
    checks.assert_portable(network)
    checks.assert_tensorrt_builds(network)


def test_real_weights_by_name():
    name = "facebook/detr-resnet-50"
    if not isinstance(pytest.importorskip("huggingface_hub").try_to_load_from_cache(name, "model.safetensors"), str):
        pytest.skip(f"{name} has not been downloaded")
    network = load_network(name, SIZE)
    assert network.classes[:2] == ["person", "bicycle"]
    model = transformers.AutoModelForObjectDetection.from_pretrained(name)
    assert_matches_transformers(network, model, checks.patterns(SIZE), **IMAGENET)


def test_what_a_folder_does_not_tell_is_left_open(tmp_path):
    model = tiny_model("detr")
    model.config.id2label = {index: f"LABEL_{index}" for index in LABELS}
    model.save_pretrained(tmp_path)
    network = load_network(str(tmp_path / "model.safetensors"), SIZE)
    assert (network.classes, network.colours, network.scores_shape) == (None, None, (8, 4))


def save_cut_short(folder):
    tiny_model("detr").save_pretrained(folder)
    (folder / "model.safetensors").write_bytes((folder / "model.safetensors").read_bytes()[:-99])


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda folder: None, "no config.json"),
        (lambda folder: transformers.ResNetConfig().save_pretrained(folder), "a resnet model, not DETR"),
        (lambda folder: tiny_model("detr").config.save_pretrained(folder), "model.safetensors"),
        (lambda folder: tiny_model("detr").model.save_pretrained(folder), "no weights for bbox_predictor"),
        (save_cut_short, "damaged"),
    ],
)
def test_a_folder_without_a_detector_says_what_is_wrong(save, message, tmp_path):
    save(tmp_path)
    with pytest.raises(InputError, match=message):
        load_network(str(tmp_path), SIZE)


@pytest.mark.parametrize(("kind", "fit"), [("rt_detr_v2", "corner"), ("detr", "stretch")])
def test_a_processor_that_pads_is_followed_where_its_boxes_are_unambiguous(kind, fit, tmp_path):
    (model := tiny_model(kind)).save_pretrained(tmp_path)
    limits, canvas = {"max_height": 64, "max_width": 64}, {"height": SIZE[0], "width": SIZE[1]}
    processor = transformers.RTDetrImageProcessor(size=limits, do_pad=True, pad_size=canvas, do_normalize=True)
    processor.save_pretrained(tmp_path)
    network = load_network(str(tmp_path), None)
    assert (network.size, network.fit) == (SIZE, fit)
    if fit == "corner":
        pictures = checks.patterns((64, 48))
        with torch.no_grad():
            found = model(**processor(images=[each[..., ::-1].copy() for each in pictures], return_tensors="pt"))
        boxes = checks.corners_of(found.pred_boxes.numpy()) * (SIZE[::-1] * 2)
        pixels = np.stack([fitted(BgrPicture(each), *SIZE, fit) for each in pictures])
        checks.assert_matches(network, pixels, boxes, found.logits.sigmoid().numpy()[..., [1, 3]])
        checks.assert_portable(network)
