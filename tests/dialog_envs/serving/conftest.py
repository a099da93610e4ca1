import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def launcher_command():
    return [sys.executable, str(Path(__file__).with_name("launcher.py"))]
