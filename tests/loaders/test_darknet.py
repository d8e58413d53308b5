import cv2
import numpy as np
import pytest

from edge.core.errors import InputError
from export.loaders import load_network
from tests.loaders import checks

SIZE = (32, 48)
NET = "[net]\nwidth=48\nheight=32\nchannels=3\n"
YOLO = "[yolo]\nanchors=4,6, 10,8, 14,20, 30,24\nclasses=2\nnum=4\nthresh=0\nnms_threshold=0\n"


def convolution(filters, size=1, stride=1, activation="leaky", more="batch_normalize=1"):
    return f"[convolutional]\nfilters={filters}\nsize={size}\nstride={stride}\npad=1\nactivation={activation}\n{more}\n"


CFG = (
    NET
    + convolution(8, 3, 2, "mish")
    + "[maxpool]\nsize=2\nstride=2\n"
    + convolution(8, 3, 1, "swish", "batch_normalize=1\ngroups=8")
    + "[route]\nlayers=-1\ngroups=2\ngroup_id=1\n"
    + convolution(8)
    + "[shortcut]\nfrom=-3\nactivation=linear\n"
    + convolution(8, 3, 2)
    + "[maxpool]\nsize=2\nstride=1\n"
    + "[maxpool]\nsize=3\nstride=1\n"
    + convolution(14, activation="linear", more="")
    + YOLO
    + "mask=2,3\n"
    + "[route]\nlayers=-3\n[upsample]\nstride=2\n[route]\nlayers=-1, 5\n"
    + convolution(14, activation="linear", more="")
    + YOLO
    + "mask=0,1\nscale_x_y=1.2\n"
)
KERNELS = [(8, 3, 3, 3), (8, 1, 3, 3), (8, 4, 1, 1), (8, 8, 3, 3), (14, 8, 1, 1), (14, 16, 1, 1)]


def weights_file(*numbers, header=(0, 2, 5, 0, 0)):
    return np.array(header, "<i4").tobytes() + b"".join(np.array(part, "<f4").tobytes() for part in numbers)


def random_layers():
    """For each convolution its bias, any scale, mean and variance, and its kernel."""
    random = np.random.default_rng(0)
    return [
        (
            random.normal(0, 0.2, shape[0]),
            random.uniform(0.5, 1, (3, 8)) - [[0], [0.75], [0]] if shape[0] == 8 else [],
            random.normal(0, np.prod(shape[1:]) ** -0.5, shape),
        )
        for shape in KERNELS
    ]


@pytest.fixture
def cfg(tmp_path):
    (tmp_path / "tiny.cfg").write_text(CFG)
    (tmp_path / "tiny.weights").write_bytes(weights_file(*(part for layer in random_layers() for part in layer)))
    (tmp_path / "obj.names").write_text("person\n行人\n", "utf-8")
    return tmp_path / "tiny.cfg"


def assert_matches_opencv(cfg, pixels):
    if not hasattr(cv2.dnn, "readNetFromDarknet"):
        pytest.skip("OpenCV 5 no longer reads Darknet")
    network = load_network(str(cfg), pixels.shape[1:3])
    reference = cv2.dnn.readNetFromDarknet(str(cfg), str(cfg.with_suffix(".weights")))
    reference.setInput(checks.planes(pixels))
    heads = sorted(reference.getUnconnectedOutLayersNames(), key=lambda name: int(name.split("_")[1]))
    table = np.concatenate(reference.forward(heads), axis=1)
    checks.assert_matches(network, pixels, checks.corners_of(table) * (network.size[::-1] * 2), table[..., 5:])


def test_it_answers_as_in_opencv(cfg):
    assert_matches_opencv(cfg, checks.patterns(SIZE))


def test_the_layers_work_as_in_pytorch(cfg):
    torch = pytest.importorskip("torch")
    functional, layers = torch.nn.functional, iter(random_layers())

    def convolve(x, **settings):
        bias, norm, kernel = (torch.tensor(part).float() for part in next(layers))
        x = functional.conv2d(x, kernel, None if len(norm) else bias, padding=kernel.shape[2] // 2, **settings)
        return functional.batch_norm(x, norm[1], norm[2], norm[0], bias) if len(norm) else x

    pixels = checks.patterns(SIZE)
    x = functional.max_pool2d(functional.mish(convolve(torch.tensor(checks.planes(pixels)), stride=2)), 2)
    x = functional.silu(convolve(x, groups=8))
    fine = x + functional.leaky_relu(convolve(x[:, 4:]), 0.1)
    x = functional.pad(functional.leaky_relu(convolve(fine, stride=2), 0.1), (0, 1, 0, 1), value=-np.inf)
    x = functional.max_pool2d(functional.max_pool2d(x, 2, 1), 3, 1, 1)
    heads = convolve(x), convolve(torch.cat([functional.interpolate(x, scale_factor=2), fine], 1))
    table = torch.cat([head.permute(0, 2, 3, 1).reshape(3, -1, 7) for head in heads], 1).sigmoid()
    _, scores = checks.run(load_network(str(cfg), None), pixels)
    np.testing.assert_allclose(scores, table[..., 4:5] * table[..., 5:], atol=1e-4)


@pytest.mark.parametrize(
    ("activation", "settings", "box"),
    [
        ("linear", "", [8 + 6, 2, 4 * 3, 6]),
        ("linear", "scale_x_y=1.5", [8 + 7, 1, 4 * 3, 6]),
        ("logistic", "scale_x_y=2\nnew_coords=1", [8 + 8, 0, 4 * 1.5**2, 6]),
    ],
)
def test_the_box_of_the_second_cell(activation, settings, box, tmp_path):
    head = convolution(7, 1, 8, activation, "") + "[dropout]\nprobability=.2\n" + YOLO + "mask=0\n" + settings
    (tmp_path / "one.cfg").write_text(NET.replace("channels=3", "channels=1") + head)
    # The sigmoids of these are 3/4, 1/4, 3/4 and 1/2. Early Darknet wrote a shorter header.
    biases = np.log([3, 1 / 3, 3, 1, 3, 1, 3])
    (tmp_path / "one.weights").write_bytes(weights_file(biases, np.zeros(7), header=(0, 1, 0, 0)))
    boxes, scores = checks.run(load_network(str(tmp_path / "one.cfg"), None), checks.patterns(SIZE))
    np.testing.assert_allclose(boxes[0, 1], checks.corners_of(np.array(box)), atol=1e-4)
    np.testing.assert_allclose(scores[0, 1], [3 / 8, 9 / 16], atol=1e-5)


def test_it_runs_everywhere(cfg):
    network = load_network(str(cfg), None)
    assert (network.size, network.classes, network.fit) == (SIZE, ["person", "行人"], "stretch")
    checks.assert_portable(network)
    checks.assert_tensorrt_builds(network)


def test_real_weights_find_the_labelled_person(shared_data):
    network = load_network(str(shared_data / "models/darknet/yolo-fastest-1.1.weights"), None)
    boxes, scores = checks.run(network, checks.photographs(shared_data, network, 1))
    labels = np.loadtxt(min((shared_data / "coco/labels/val").iterdir()))
    people = checks.corners_of(labels[labels[:, 0] == 0, 1:]) * 320
    best = scores[0, :, network.classes.index("person")]
    assert best.max() > 0.9
    assert np.abs(people - boxes[0, best.argmax()]).max(axis=1).min() < 15


def test_the_way_that_files_are_saved_and_named_does_not_matter(cfg):
    plain = load_network(str(cfg), None)
    untidy = CFG.title().replace("=", " = ").replace("\n[", "  # 层\n\n; next\n[").replace("\n", "\r\n")
    cfg.write_bytes(b"\xef\xbb\xbf" + untidy.encode("gbk"))
    cfg.with_name("other.cfg").write_text(NET)
    weights = cfg.with_suffix(".weights").rename(cfg.with_name("tiny_best.weights"))
    for given in (cfg, weights):
        assert load_network(str(given), None) == plain


def test_names_of_another_model_are_not_used(cfg, caplog):
    cfg.with_name("obj.names").write_text("a\nb\nc\n")
    assert load_network(str(cfg), None).classes is None
    assert "obj.names has 3" in caplog.text


def test_several_weights_are_not_chosen_among(cfg):
    cfg.with_suffix(".weights").rename(cfg.with_name("tiny_best.weights"))
    cfg.with_name("tiny_last.weights").touch()
    with pytest.raises(InputError, match=r"tiny_best.weights, tiny_last.weights"):
        load_network(str(cfg), None)


@pytest.mark.parametrize(("change", "message"), [(lambda b: b[:-4], "too short"), (lambda b: b + b[-4:], "too long")])
def test_weights_of_the_wrong_length(change, message, cfg):
    weights = cfg.with_suffix(".weights")
    weights.write_bytes(change(weights.read_bytes()))
    with pytest.raises(InputError, match=message):
        load_network(str(cfg), None)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[upsample]", "[reorg3d]", r"line \d+: \[reorg3d\] is not supported"),
        ("mish", "selu", "activation=selu"),
        ("groups=8", "groups=8\nantialiasing=1", "with antialiasing"),
        ("filters=8", "filters=eight", "number for filters, not eight"),
        ("scale_x_y=1.2", "scale_x_y=", "number for scale_x_y"),
        ("classes=2", "classes=3", "needs filters=16"),
        ("layers=-1, 5", "layers=-1, 50", "does not come before"),
        ("layers=-1, 5", "layers=-1, 6", "different sizes"),
        ("mask=2,3", "mask=2,4", "anchors"),
        ("[yolo]", "[region]", r"needs \[yolo\] layers"),
        ("width=48", "width 48", "line 2: expected"),
    ],
)
def test_a_faulty_cfg_names_its_fault(old, new, message, cfg):
    cfg.write_text(CFG.replace(old, new))
    with pytest.raises(InputError, match=message):
        load_network(str(cfg), None)
