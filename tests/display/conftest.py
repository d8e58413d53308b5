from tests.service.conftest import rig  # noqa: F401
