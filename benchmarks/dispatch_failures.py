"""Dispatch under failures

Two copies share one PostgreSQL. For each row, 1,000 simulated units offer them 16,000 events at 2,000 a second, and
the failure comes when the first 2,000 are stored.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.dispatch_fleet import RATE, Run, allow_many_files
from benchmarks.inputs import sized
from benchmarks.rows import Row, Unavailable, exactly
from edge.cli.demo.broker import Broker
from tests.dispatch.servers import POSTGRES, UNLIMITED, Dispatch, Postgres
from tests.rig import eventually

TIMED = False


def run():
    if not POSTGRES:
        raise Unavailable("it needs PostgreSQL")
    allow_many_files()
    with TemporaryDirectory() as folder, Broker(Path(folder), UNLIMITED) as broker, Postgres() as postgres:
        url = postgres.new_database()

        def crash_database():
            postgres.crash()
            time.sleep(2)
            postgres.start()

        with Dispatch(broker.url, url) as first, Dispatch(broker.url, url):
            for name, failure in {
                "PostgreSQL is stopped without a checkpoint, and started 2 s later": crash_database,
                "One copy is killed, and stays dead": first.kill,
            }.items():
                fleet = Run(broker, url, sized(8, 3) * RATE)
                eventually(lambda fleet=fleet: fleet.stored() >= RATE, 300)
                failure()
                rows, _, _ = fleet.finish(300)
                yield Row(f"{name}: events lost or doubled", abs(rows - fleet.total), target=exactly(0))
