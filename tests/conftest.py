import os

# SciPy reads this at import. Without it scikit-learn skips its array API check.
os.environ["SCIPY_ARRAY_API"] = "1"

import pytest  # noqa: E402
from hypothesis import HealthCheck, settings  # noqa: E402

from structsparse import _core  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=["baseline", "avx2", "avx512"])
def instruction_set(request):
    """Runs a test on each instruction set that this processor has."""
    before = _core.instruction_set()
    _core.cap_instruction_set(request.param)
    try:
        if _core.instruction_set() != request.param:
            pytest.skip(f"this processor lacks {request.param}")
        yield
    finally:
        _core.cap_instruction_set(before)


@pytest.fixture(scope="session")
def cluster():
    """Two worker processes on the loopback address."""
    from distributed import LocalCluster

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as started:
        yield started


@pytest.fixture
def client(cluster):
    from distributed import Client

    with Client(cluster) as connected:
        connected.wait_for_workers(2)
        yield connected
