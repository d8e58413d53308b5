from types import SimpleNamespace

import pytest

from edge.cli.demo.broker import Broker
from tests.rig import Locomotive, listening
from tests.service.daemons import PATIENT
from tests.service.scenes import NetworkCamera


@pytest.fixture
def rig(tmp_path, blob_model):
    with Broker(tmp_path) as broker, listening(broker) as inbox, Locomotive() as locomotive, NetworkCamera() as camera:

        def configure(*sources, keys=PATIENT, top="", rear="", model=blob_model, release_s=0.1):
            text = f'unit = "loco"\nstate_dir = "state"\nmqtt.url = "{broker.url}"\nserial.port = "{locomotive.port}"\n'
            text += top if "metrics." in top else f"metrics.enabled = false\n{top}"
            for name, source in zip(("front", "rear"), sources or [camera.source], strict=False):
                text += f'[[camera]]\nname = "{name}"\nmode = "cab"\nsource = "{source}"\nmodel = "{model}"\n'
                text += f'backend = "openvino"\ncab = {{field_of_view_deg = 30, release_s = {release_s}}}\n{keys}\n'
            (tmp_path / "unit.toml").write_text(text + rear)
            return tmp_path / "unit.toml"

        yield SimpleNamespace(broker=broker, inbox=inbox, locomotive=locomotive, camera=camera, configure=configure)
