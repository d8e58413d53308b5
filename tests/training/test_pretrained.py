"""Starting from Darknet's weights, and from backbones as the hub keeps them."""

import numpy as np
import pytest

pytest.importorskip("torch")

import timm
import torch
from safetensors.torch import save_file

from edge.core.errors import InputError
from edge.model.backends.onnxruntime import open_session
from edge.model.graph import Graph
from export.loaders import load_network
from export.networks.building import build
from export.networks.design import Design
from export.training import pretrained
from export.training.recipes import RECIPES

pytestmark = pytest.mark.usefixtures("one_thread")

HEADER = np.array([0, 2, 5, 0, 0], "<i4").tobytes()


def design(backbone, *improvements, classes=1, width=1):
    anchors = RECIPES["bolts"].stock_anchors
    return Design(backbone=backbone, improvements=improvements, classes=["a"] * classes, anchors=anchors, width=width)


def start_from(source, network):
    return pretrained.Weights.read(source).copy_into(network)


def yolov4_cfg(shrink):
    """The layers of yolov4.cfg, with its own numbers for the routes, and fewer channels."""

    def conv(filters, size=1, stride=1, activation="leaky"):
        return f"[conv]\nbatch_normalize=1\n{filters // shrink=}\n{size=}\n{stride=}\npad=1\nactivation={activation}"

    def mish(*settings):
        return conv(*settings, activation="mish")

    def route(*layers):
        return f"[route]\nlayers={','.join(map(str, layers))}"

    def five(filters):
        return [conv(filters), conv(2 * filters, 3)] * 2 + [conv(filters)]

    def head(filters):
        return [
            conv(filters, 3),
            "[conv]\nfilters=18\nactivation=linear",
            "[yolo]\nclasses=1\nnum=3\nanchors=9,9,9,9,9,9",
        ]

    layers = [mish(32, 3)]
    stages = (64, 64, 1, 7), (128, 64, 2, 10), (256, 128, 8, 28), (512, 256, 8, 28), (1024, 512, 4, 16)
    for filters, part, count, back in stages:
        layers += [mish(filters, 3, 2), mish(part), route(-2), mish(part)]
        layers += [mish(filters // 2), mish(part, 3), "[shortcut]\nfrom=-3"] * count
        layers += [mish(part), route(-1, -back), mish(filters)]
    pools = [f"[maxpool]\nstride=1\n{size=}" for size in (5, 9, 13)]
    layers += [
        *five(512)[:3],
        pools[0],
        route(-2),
        pools[1],
        route(-4),
        pools[2],
        route(-1, -3, -5, -6),
        *five(512)[:3],
    ]
    for filters, source in (256, 85), (128, 54):
        layers += [conv(filters), "[upsample]", route(source), conv(filters), route(-1, -3), *five(filters)]
    layers += head(256)
    for filters, back in (256, 16), (512, 37):
        layers += [route(-4), conv(filters, 3, 2), route(-1, -back), *five(filters), *head(2 * filters)]
    assert len(layers) == 162
    return "\n".join(["[net]\nwidth=64\nheight=64", *layers]).replace("filters // shrink", "filters")


def test_the_layout_has_the_lengths_of_the_published_files():
    layout = pretrained._darknet_layout(80)
    assert len(HEADER) + 4 * pretrained._count(layout) == 257_717_640
    assert len(HEADER) + 4 * pretrained._count(pretrained._before_heads(layout)) == 170_038_676


def test_darknet_weights_compute_what_the_darknet_loader_makes_of_them(tmp_path, monkeypatch):
    monkeypatch.setattr(Design, "channels", lambda _, published: published // 16)
    layout, random = pretrained._darknet_layout(1), np.random.default_rng(0)
    parts = [
        random.normal(0, 1.1 / np.sqrt(shape[1:].numel()), shape)
        if len(shape) > 1
        else random.uniform(0.5, 1, shape) - 0.75 * name.endswith(("bias", "mean"))
        for name, shape in layout
    ]
    (tmp_path / "v4.weights").write_bytes(HEADER + b"".join(part.astype("<f4").tobytes() for part in parts))
    (tmp_path / "v4.cfg").write_text(yolov4_cfg(16))
    graph, image = Graph(load_network(str(tmp_path / "v4.cfg")).graph), torch.rand(1, 3, 64, 64)
    graph.set_outputs(f"layer{number}/active" for number in (137, 148, 159))
    expected = open_session(graph.to_model()).run(None, {"image": image.numpy()})

    network, found = build(design("cspdarknet53", classes=4)).eval(), []
    given = start_from(str(tmp_path / "v4.weights"), network)
    for head in network.heads:
        head.widen.register_forward_hook(lambda _, __, output: found.append(output.detach().numpy()))
    network(image)
    for ours, theirs in zip(found, expected, strict=True):
        assert theirs.std(axis=(2, 3)).mean() > 0.01
        np.testing.assert_allclose(ours, theirs, atol=1e-3, rtol=1e-3)

    improved = build(design("cspdarknet53", "se", "dense-blocks"))
    lost = set(given) - set(start_from(str(tmp_path / "v4.weights"), improved))
    assert {name[:24] for name in lost} == {"backbone.stages.3.blocks", "backbone.stages.4.blocks"}

    content = (tmp_path / "v4.weights").read_bytes()
    (tmp_path / "v4.conv.137").write_bytes(
        content[: len(HEADER) + 4 * pretrained._count(pretrained._before_heads(layout))]
    )
    assert "to_fine.mix.4.0.weight" in start_from(str(tmp_path / "v4.conv.137"), improved)
    (tmp_path / "cut.weights").write_bytes(content[:-400])
    with pytest.raises(InputError, match="cut short"):
        start_from(str(tmp_path / "cut.weights"), improved)


def test_a_timm_resnet_gives_the_same_features_here(tmp_path):
    theirs, ours = timm.create_model("resnet50", zero_init_last=False).eval(), build(design("resnet50")).eval()
    save_file(theirs.state_dict(), tmp_path / "model.safetensors")
    start_from(str(tmp_path / "model.safetensors"), ours)
    image, found = torch.rand(1, 3, 64, 64), []
    ours.backbone.layer4.register_forward_hook(lambda _, __, output: found.append(output))
    with torch.no_grad():
        ours.backbone(image)
        torch.testing.assert_close(found[0], theirs.forward_features(image))
    with pytest.raises(InputError, match=r"does not fit resnet50 at width 0\.1"):
        start_from(str(tmp_path / "model.safetensors"), build(design("resnet50", width=0.1)))
