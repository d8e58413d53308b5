import numpy as np
import pytest

from edge.cab.rides.recorder import RideRecorder, RideWriter
from edge.cab.rides.recording import Recording
from edge.cab.score.truth import read_truth
from edge.config.upkeep import RidesConfig
from edge.core.errors import InputError
from edge.core.motion import Motion
from edge.core.picture import BgrPicture, Frame

PICTURE = BgrPicture(np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8))


def speed_at(time):
    return None if 103 <= time < 104 else round(time - 100, 1)


def record(folder, times, **keys):
    """Each piece is written as it ends, and the power is cut after the last frame."""
    writer = RideWriter(RidesConfig(**{"quota_mb": 100} | keys), folder, print)
    writer.write = writer.fill
    recorder = RideRecorder("front", writer)
    for index, time in enumerate(times):
        recorder.see(Frame(PICTURE, index, time, time, motion=Motion(speed_at(time))))
        recorder.work(time, 0)
    return sorted((folder / "rides").iterdir())


@pytest.mark.parametrize("fps", [10, 30])
def test_a_ride_replays_with_its_times_and_speeds_and_a_power_cut_costs_the_last_piece(tmp_path, fps):
    (ride,) = record(tmp_path, 100 + np.arange(14 * fps) / fps)
    recording = Recording(str(ride), fps=25)
    frames = list(recording.frames())
    assert [(each.index, each.time) for each in frames] == [(index, index / 10) for index in range(100)]
    assert [each.motion.speed_mps for each in frames] == pytest.approx([speed_at(100 + n / 10) for n in range(100)])
    assert recording.end_s == pytest.approx(10)


def test_the_oldest_pieces_go_and_the_rest_keep_their_times(tmp_path):
    first, second = record(tmp_path, [*range(100, 106), *range(120, 131)], fps=1)
    size_mb = sum(path.stat().st_size for path in second.iterdir()) / 1e6
    (second / "truth.csv").write_text(".,1,2")
    (second / ".left.part").write_text("by a power cut")
    kept, third = record(tmp_path, range(100, 106), fps=1, quota_mb=size_mb * 1.1)
    assert (kept, first.exists(), (second / ".left.part").exists()) == (second, False, False)
    assert [each.time for each in Recording(str(second)).frames()] == [5, 6, 7, 8, 9]
    assert len(list(Recording(str(third)).frames())) == 5
    with pytest.raises(InputError, match="before 0:05 has been removed"):
        read_truth(second / "truth.csv")
