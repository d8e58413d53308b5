from functools import cache

import pytest

from edge.model.detector import BoxDetector
from edge.model.model_set import ModelKey


@pytest.fixture(scope="module", autouse=True)
def one_detector():
    """Compiling and proving the model would take much of each test's time."""
    opened = []

    def open_once(key, choice=None, open_anew=ModelKey.open):
        opened.append(open_anew(key, choice))
        return opened[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ModelKey, "open", cache(open_once))
        patch.setattr(BoxDetector, "close", lambda _: None)
        yield
    for detector in opened:
        detector.close()
