import shutil

import pytest

from tests.blobs import make_int8_blob_model
from tests.model import simulated_gpu


@pytest.fixture(scope="session")
def int8_model():
    return make_int8_blob_model()


@pytest.fixture(scope="session")
def kernel_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("kernel")


@pytest.fixture(scope="session")
def kernel_on_cpu(kernel_folder):
    return simulated_gpu.Kernel(kernel_folder)


@pytest.fixture
def simulated_in_children(monkeypatch, kernel_folder):
    monkeypatch.setenv("PYTHONPATH", simulated_gpu.python_path(kernel_folder))


@pytest.fixture
def simulated(monkeypatch, kernel_on_cpu, tmp_path):
    monkeypatch.setenv("CACHE_DIRECTORY", str(tmp_path))
    parts = simulated_gpu.install(monkeypatch, kernel_on_cpu)
    yield parts
    assert simulated_gpu.contexts.depth == 0


@pytest.fixture(params=["simulated", pytest.param("real", marks=[pytest.mark.gpu, pytest.mark.timeout(1800)])])
def gpu(request, monkeypatch, tmp_path_factory):
    if request.param == "simulated":
        request.getfixturevalue("simulated")
    else:
        monkeypatch.setenv("CACHE_DIRECTORY", str(tmp_path_factory.getbasetemp()))
        request.addfinalizer(lambda: shutil.rmtree(tmp_path_factory.getbasetemp() / "timings", ignore_errors=True))
