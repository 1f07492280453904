"""Run each cmocka program in tests/unit."""
import subprocess

import pytest

from rig import workspace

UNITS = sorted(source.stem for source in (workspace.TOP / "tests/unit").glob("test_*.c"))


@pytest.mark.parametrize("name", UNITS)
def test_unit(name):
    done = subprocess.run([workspace.BUILD / "obj/tests/unit" / name], capture_output=True,
                          text=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr
