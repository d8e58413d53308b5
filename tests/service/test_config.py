import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from edge.config import Config, MqttConfig, load_config
from edge.core.errors import InputError
from tests.rig import camera_config

CAMERA = """
[[camera]]
name = "front"
mode = "cab"
source = "ride.mp4"
model = "model.onnx"
"""
COMPLETE = f"""unit = "loco-17"
state_dir = "state"
{CAMERA}
[mqtt]
url = "mqtt://127.0.0.1:1883"

[serial]
port = "/dev/pts/3"
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "unit.toml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "unit.toml")

    return load


def test_paths_are_relative_to_the_file(load, tmp_path):
    config = load(COMPLETE)
    (camera,) = config.cameras
    assert (config.state_dir, camera.model) == (tmp_path / "state", tmp_path / "model.onnx")
    assert (camera.source, str(config.serial.port)) == (str(tmp_path / "ride.mp4"), "/dev/pts/3")
    assert (config.mqtt.host, config.mqtt.port, config.mqtt.tls) == ("127.0.0.1", 1883, False)
    assert not config.serial.allow_recording


@pytest.mark.parametrize("source", ["rtsp://camera/a", "csi://0", "/dev/video0", "v4l2src", "v4l2src ! jpegdec"])
def test_cameras_and_pipelines_are_not_paths(load, source):
    assert load(COMPLETE.replace("ride.mp4", source)).cameras[0].source == source


def test_a_file_from_windows_reads_the_same(load):
    assert load(COMPLETE.replace("\n", "\r\n"), "utf-8-sig") == load(COMPLETE)
    with pytest.raises(InputError, match="save it as UTF-8"):
        load(COMPLETE, "utf-16")


def test_a_slow_source_gets_longer_limits_unless_they_are_set():
    assert (camera_config(fps=1).frame_timeout_s, camera_config(fps=1).max_age_s) == (1.5, 2.5)
    assert camera_config(fps=30).frame_timeout_s == camera_config().frame_timeout_s == 0.35
    assert camera_config(fps=0.001).max_age_s == 60
    assert camera_config(fps=1, frame_timeout_s=0.2).frame_timeout_s == 0.2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("state_dir", "statedir", "statedir: unknown key; did you mean state_dir"),
        ("[mqtt]", "[MQTT]", "MQTT: unknown key; did you mean mqtt"),
        ("[mqtt]", "colour = 1\n[mqtt]", "colour: unknown key$"),
        ('pts/3"', 'pts/3"\ngauge_m = 1.0', r"serial.gauge_m: unknown key here; it belongs under \[camera.cab\]$"),
        ('pts/3"', 'pts/3"\nunit = "a"', "belongs above the first heading"),
        ('pts/3"', 'pts/3"\nbaud = "9600"', "serial.baud: should be a whole number, without quotes"),
        ('"cab"', "\u201ccab\u201d", "line 6.*LEFT DOUBLE QUOTATION MARK"),
        ("unit = ", "unit =\u00a0", "NO-BREAK SPACE"),
        ("[mqtt]", "frame_timeout_s = 350\n[mqtt]", "frame_timeout_s: should be less than or equal to 60"),
        ("[mqtt]", "max_age_s = 1000\n[mqtt]", "max_age_s: should be less than or equal to 60"),
        ("[mqtt]", '[wheel_sensor]\nport = "/dev/ttyS0"\n[mqtt]', r'\[wheel_sensor\] is not for mode "cab"'),
        ('unit = "loco-17"', "", "unit: this key is required"),
        ('"loco-17"', "17", "unit: should be text, in quotes"),
        ("loco-17", "loco,17", "unit: a name goes into"),
        ("front", "front/#", r"camera\[1\].name: a name goes into"),
        ('"cab"', '"cabin"', "mode: should be 'cab'"),
        ("[[camera]]", "[camera]", r"heading is \[\[camera\]\]"),
        ("[mqtt]", f"{CAMERA}[mqtt]", 'two cameras are named "front"'),
        ("[mqtt]", 'faces = "rear"\n[mqtt]', "faces: should be 'forward' or 'reverse'"),
        ("[mqtt]", '[gnss]\nport = "/dev/pts/3"\n[mqtt]', "name the same port"),
        ("[mqtt]", "threshold = 25\n[mqtt]", "threshold: should be less than 1"),
        ("[mqtt]", "fps = inf\n[mqtt]", "fps: should be a finite"),
        ("[mqtt]", "fps = 0\n[mqtt]", "fps: should be greater than 0"),
        ("[mqtt]", "[camera.cab]\ngauge_m = 1435\n[mqtt]", r"camera\[1\].cab.gauge_m: should be less"),
        ("mqtt://", "", "mqtt.url: should be mqtt://"),
        (":1883", ":port", "mqtt.url: should be mqtt://"),
        ("[serial]", 'prefix = "rail/+"\n[serial]', "mqtt.prefix"),
        ('"state"', '""', "state_dir: should be a path"),
        ('"state"', "state", "not valid TOML.*line 2"),
    ],
)
def test_mistakes_are_named(load, old, new, message):
    with pytest.raises(InputError, match=message):
        load(COMPLETE.replace(old, new))


def test_passwords_show_in_no_message(load):
    sound = load(COMPLETE.replace("mqtt://", "mqtts://me:s3cret@").replace("ride.mp4", "rtsp://me:s3cret@camera"))
    assert sound.mqtt.credentials == ("me", "s3cret")
    with pytest.raises(InputError) as caught:
        load(COMPLETE.replace("mqtt://", "mqtt://me:s3cret/1@"))
    assert "s3cret" not in repr(sound) + str(caught.value)


@given(st.text() | st.from_regex(r"[\w,*$/+#.-]{1,8}\n?", fullmatch=True))
def test_an_accepted_name_is_plain_text_in_topics_and_serial_lines(name):
    try:
        Config(unit=name, state_dir="state", camera=[camera_config()])
    except ValidationError as error:
        assert "a name goes into" in str(error)
    else:
        assert name.isascii() and name.isprintable() and not set(name) & set(" ,*$/+#")


@given(st.text("ab.:@/[]%19 #?"))
def test_any_url_is_usable_or_refused(rest):
    try:
        config = MqttConfig(url=f"mqtt://{rest}")
    except ValidationError as error:
        assert "should be mqtt://" in str(error)
    else:
        assert config.host and 0 < config.port < 65536 and len(config.credentials) == 2
