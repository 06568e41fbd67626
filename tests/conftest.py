import pytest

pytest.register_assert_rewrite("program")

from program import QUICK, kspace_of, phantom, run, saved  # noqa: E402
from sweeps import GRID, sweep, write_volumes  # noqa: E402


@pytest.fixture(scope="session")
def kspace():
    return kspace_of(phantom())


@pytest.fixture(scope="session")
def scan(kspace, tmp_path_factory):
    return saved(tmp_path_factory.mktemp("scan") / "scan.npy", kspace)


@pytest.fixture(scope="session")
def baseline(scan):
    return run(scan, scan.parent / "out", *QUICK)


@pytest.fixture(scope="session")
def swept(tmp_path_factory):
    """The data and the folder of an undisturbed sweep."""
    top = tmp_path_factory.mktemp("sweep")
    sweep(write_volumes(top / "data"), top / "out", *GRID)
    return top / "data", top / "out"
