from contextlib import closing

import pytest

from edge.cli.demo.broker import Broker
from edge.config import OutboxConfig
from edge.links.mqtt import delivery
from edge.links.mqtt import link as mqtt
from edge.links.outbox import Outbox


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(mqtt, "RETRY_S", 0.1)
    monkeypatch.setattr(mqtt, "HEAD_START_S", 0.05)
    monkeypatch.setattr(delivery, "RETRY_S", 0.1)
    monkeypatch.setattr(delivery, "RECORD_S", 0.02)


@pytest.fixture
def outbox(tmp_path):
    with closing(Outbox(tmp_path, OutboxConfig())) as outbox:
        yield outbox


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as broker:
        yield broker
