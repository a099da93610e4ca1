import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")  # Test workers run in parallel.

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
MISSING_CORPORA = "needs the third-party corpora in ../shared/data"


@pytest.fixture(scope="session")
def shared_data():
    """The directory of the third-party corpora, which are not part of the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip(MISSING_CORPORA)
    return SHARED_DATA


@pytest.fixture(autouse=True)
def restore_denormals():
    """Commands flush denormals for their whole process, which would affect the tests that run after them."""
    yield
    if "torch" in sys.modules:
        sys.modules["torch"].set_flush_denormal(False)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "shared_data" in item.fixturenames:
            item.add_marker(pytest.mark.corpus)


def pytest_sessionstart(session):
    """Compile once before the workers start, instead of once in each worker."""
    if getattr(session.config.option, "numprocesses", None):
        import gymnasium as gym

        import dialog_envs

        for env_id in dialog_envs.env_ids():
            gym.make(env_id)


def pytest_sessionfinish(session):
    """In CI, fail if a test skips for any reason other than missing corpora."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    skipped = reporter.stats.get("skipped", []) if reporter else []
    if os.environ.get("CI") and any(MISSING_CORPORA not in str(report.longrepr) for report in skipped):
        reporter.write_line("\nIn CI, only a test whose corpora are missing may skip.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
