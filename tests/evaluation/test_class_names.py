import pytest

from calibration.datasets.names import read_class_names
from edge.core.errors import InputError


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.names", "no\n行人\nbuffer stop"),
        ("a.txt", "\ufeff# classes\r\nno \r\n\r\n\t行人\r\nbuffer stop\r\n\r\n"),
        ("a.txt", "\"no\",\n'行人',\nbuffer\u00a0stop,\n"),
        ("a.txt", "0  no\n1: 行人\n2,buffer stop\n"),
        ("a.yaml", "nc: 3\nnames: [no, 行人, buffer stop]"),
        ("a.YML", "names:\n  2: buffer stop\n  0: no\n  1: 行人\n"),
        ("a.json", '\ufeff["no", "行人", "buffer stop"]'),
        ("a.json", '{"id2label": {"0": "no", "2": "buffer stop", "1": "\\u884c\\u4eba"}}'),
        ("a.json", '{"categories": [{"id":9,"name":"buffer stop"}, {"id":1,"name":"no"}, {"id":2,"name":"行人"}]}'),
    ],
)
def test_every_form_gives_the_same_names(name, text, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    assert read_class_names(tmp_path / name) == ["no", "行人", "buffer stop"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.names", b"\n\n", "no list of class names"),
        ("a.names", "行人".encode("gbk"), "save it as UTF-8"),
        ("a.yaml", b"names: {1: person}", "from 0 without gaps"),
        ("a.yaml", b"names: [person", "not valid YAML"),
        ("a.yaml", b"names:\n  0: person\n  1:\n", "no name for class 1"),
        ("a.json", b'["person\\u0000"]', "control character in the name of class 0"),
        ("a.json", b"3", "no list of class names"),
        ("a.json", b'[["person"]]', "no list of class names"),
    ],
)
def test_an_unclear_file_is_refused(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_class_names(tmp_path / name)


def test_accents_are_composed_and_a_names_own_number_stays(tmp_path):
    (tmp_path / "a.txt").write_text("0 km/h\n30 km/h\nbarrie\u0300re", "utf-8")
    assert read_class_names(tmp_path / "a.txt") == ["0 km/h", "30 km/h", "barri\u00e8re"]
