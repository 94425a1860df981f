import signal

import pytest

pytest.register_assert_rewrite("browser", "fleet", "harness")

from fleet import Fleet  # noqa: E402
from harness import Project  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests with heavy peers")


def pytest_configure(config):
    # A shell makes its background jobs ignore SIGINT, and the programs under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    config.addinivalue_line("markers", "full: takes long or needs Slurm or a browser, and runs only with --full")


def pytest_runtest_setup(item):
    if item.get_closest_marker("full") and not item.config.getoption("--full"):
        pytest.skip("needs --full")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def short_ticks(project):
    """For tests that wait for a heartbeat or a time-out."""
    project.environment["KSWEEP_TICK_MS"] = "250"


@pytest.fixture
def fleet(project):
    fleet = Fleet(project)
    yield fleet
    fleet.close()


@pytest.fixture(scope="module")
def module_project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("project"))
