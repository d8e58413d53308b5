"""Scoring beside replaying

`edge score` with a report, and `edge replay` as its peer, on the same 1080p video with YOLO11n INT8. Each is run once,
and timed from start to exit. For memory, a short and a long ride of 640x368 are scored.
"""

import tempfile
from itertools import islice
from pathlib import Path

from benchmarks.footage import STATION
from benchmarks.inputs import data, model, sized
from benchmarks.rows import Row, at_most
from benchmarks.timing import EDGE, in_turns, time_command
from edge.cab.clips.recorder import shoot
from edge.cab.clips.writer import as_video
from edge.cab.rides.recording import piece_name
from edge.sources import read_frames

TIMED = True
PIECE_FRAMES = 50


def score_command(folder, recording, *options):
    (truth := folder / f"{recording.name}.csv").write_text(f"{recording},0,0.5\n")
    return [*EDGE, "score", truth, "--model", model(), "--report", folder / "report.html", *options]


def ride_of(folder, pieces):
    """As the unit records it, with the start of `clear.mp4` in every piece."""
    shots = [shoot(frame) for frame in islice(read_frames(str(data("cab/clear.mp4")), fps=10), PIECE_FRAMES)]
    (piece := folder / "piece.mkv").write_bytes(as_video(shots, 10))
    (ride := folder / f"ride-{pieces}").mkdir()
    for number in range(pieces):
        (ride / f"{number:08}-{piece_name(number * PIECE_FRAMES / 10, 'mkv')}").symlink_to(piece)
    return ride


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        video, frames = sized((data(STATION), 600), (ride_of(folder, 1), PIECE_FRAMES))
        replay = [*EDGE, "replay", "--mode", "cab", "--model", model(), video]
        commands = replay, score_command(folder, video), score_command(folder, video, "--model", model())
        replayed, one, two = in_turns(commands, 1)
        memory = {"memory_mb": one.memory_mb, "peer_memory_mb": replayed.memory_mb}
        yield Row(f"{frames} frames", one.seconds, "s", at_most(1.1, times_peer=True), replayed.seconds, **memory)
        yield Row("Its processor time", one.cpu_s, "s", at_most(1.1, times_peer=True), replayed.cpu_s)
        yield Row("Two models side by side", two.seconds, "s", memory_mb=two.memory_mb)
        counts = sized((12, 60), (2, 3))
        short, long = (time_command(score_command(folder, ride_of(folder, count))).memory_mb for count in counts)
        span = " to ".join(f"{count * PIECE_FRAMES:,}" for count in counts)
        yield Row(f"Growth of memory from {span} frames", max(long - short, 0), "MB", at_most(20), memory_mb=long)
