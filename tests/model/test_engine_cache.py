import pytest

from edge.model.backends.base import BuildInterrupted, GraphRefused
from edge.model.backends.sealed_files import KEPT, read_sealed
from edge.model.backends.tensorrt.engine_builder import build_in_child
from edge.model.backends.tensorrt.engine_cache import EngineCache, forget_interruptions


class Builder:
    def __init__(self, failure=None):
        self.builds, self.failure = 0, failure

    def __call__(self, graph):
        self.builds += 1
        if self.failure:
            raise self.failure
        return b"plan %d for %s" % (self.builds, graph)


def cache_in(folder, graph=b"graph", platform="Orin, TensorRT 10.3", has_fallback=True):
    return EngineCache(folder, graph, platform, "int8", has_fallback=has_fallback)


def test_an_engine_serves_only_its_graph_gpu_and_version(tmp_path):
    build = Builder()
    caches = [cache_in(tmp_path), cache_in(tmp_path, b"other"), cache_in(tmp_path, platform="Orin, TensorRT 11")]
    for _ in range(2):
        plans = [cache.open(build, bytes) for cache in caches]
        assert plans == [b"plan 1 for graph", b"plan 2 for other", b"plan 3 for graph"]


@pytest.mark.parametrize("damage", [lambda stored: b"", lambda stored: stored[:-1], lambda stored: stored[:-1] + b"?"])
def test_a_damaged_engine_is_built_again_and_never_loaded(tmp_path, damage):
    build, cache, loaded = Builder(), cache_in(tmp_path), []
    cache.open(build, bytes)
    cache.path.write_bytes(damage(cache.path.read_bytes()))
    cache.open(build, lambda plan: loaded.append(plan) or plan)
    assert loaded == [b"plan 2 for graph"]


def test_an_engine_that_tensorrt_no_longer_accepts_is_built_again(tmp_path):
    build, cache = Builder(), cache_in(tmp_path)
    cache.open(build, bytes)
    assert cache.open(build, lambda plan: None if b"1" in plan else plan) == b"plan 2 for graph"


@pytest.mark.parametrize(
    ("failure", "has_fallback", "builds"),
    [(GraphRefused("no"), True, 1), (GraphRefused("no"), False, 2), (BuildInterrupted("no"), True, 2)],
)
def test_only_a_refusal_that_can_be_stepped_down_from_is_remembered(tmp_path, failure, has_fallback, builds):
    build = Builder(failure)
    for _ in range(2):
        with pytest.raises(GraphRefused, match="no"):
            cache_in(tmp_path, has_fallback=has_fallback).open(build, bytes)
    assert build.builds == builds


def test_old_engines_and_the_drafts_of_a_power_cut_are_removed(tmp_path):
    (tmp_path / "engines").mkdir()
    (tmp_path / "engines/.1234.part").write_bytes(b"half")
    for number in range(KEPT + 3):
        cache_in(tmp_path, b"%d" % number).open(Builder(), bytes)
    assert sorted(path.suffix for path in (tmp_path / "engines").iterdir()) == ["", *[".engine"] * KEPT]


def test_an_interrupted_build_is_tried_ever_more_seldom_but_never_given_up(tmp_path):
    build, tried_at = Builder(BuildInterrupted("out of memory")), []
    for start in range(20):
        before = build.builds
        with pytest.raises(BuildInterrupted):
            cache_in(tmp_path).open(build, bytes)
        tried_at += [start] * (build.builds - before)
    assert tried_at == [0, 1, 2, 4, 8, 16]
    forget_interruptions(tmp_path)
    assert cache_in(tmp_path).open(Builder(), bytes) == b"plan 1 for graph"


def test_a_builder_that_crashes_leaves_its_parent_standing(tmp_path):
    with pytest.raises(BuildInterrupted, match="status 1"):
        build_in_child(b"not a graph", "fp16", tmp_path / "tactics")


@pytest.mark.parametrize(
    ("fault", "failure"),
    [("out of memory", BuildInterrupted), ("silence", BuildInterrupted), ("no kernel", GraphRefused)],
)
def test_a_want_of_memory_is_told_from_a_refusal(
    simulated_in_children, blob_model, tmp_path, monkeypatch, fault, failure
):
    monkeypatch.setenv("SIMULATED_BUILD", fault)
    with pytest.raises(GraphRefused) as caught:
        build_in_child(blob_model.read_bytes(), "fp16", tmp_path / "tactics")
    assert caught.type is failure


def test_the_timing_cache_grows_and_is_dropped_if_it_fails(simulated_in_children, blob_model, tmp_path, monkeypatch):
    def timings_after_build():
        assert build_in_child(blob_model.read_bytes(), "fp16", tmp_path / "tactics")
        return read_sealed(tmp_path / "tactics")

    assert [timings_after_build(), timings_after_build()] == [b"timed;", b"timed;timed;"]
    monkeypatch.setenv("SIMULATED_BUILD", "timing cache")
    assert timings_after_build() == b"timed;"
