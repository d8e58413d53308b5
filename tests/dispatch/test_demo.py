import re
import signal
import sys
from functools import partial

import httpx

from edge.cli.demo import footage, pages, show
from edge.simulator.train import Train
from tests.rig import eventually


def test_the_line_scan_demo_leaves_its_train_on_the_pages(blob_model, tmp_path, monkeypatch, capsys):
    seen = []

    def browse():
        address = re.search(r"stay at (\S+)", capsys.readouterr().out)[1]
        with httpx.Client(timeout=60, trust_env=False) as http:
            seen.append(eventually(lambda: re.search("chip (pass|fail|incomplete)", http.get(address).text)))
        signal.raise_signal(signal.SIGHUP)  # The terminal is closed.

    monkeypatch.setattr(footage, "Train", partial(Train, wagons=2, height=192, speed_mps=100, grey=True))
    monkeypatch.setattr(show, "_is_watched", lambda: True)
    monkeypatch.setattr(show.signal, "pause", browse)
    show.run_demo(str(blob_model), None, tmp_path, "linescan")
    assert seen


def test_without_the_extra_the_demo_says_why_it_has_no_pages(tmp_path, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pages.dispatch_pages(None, tmp_path, tmp_path / "log") as address:
        assert address is None and "rail-edge[dispatch]" in caplog.text
