"""Fixtures shared by all tests."""
import os

import pytest

from rig import workspace


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        workspace.create()
    # Nothing of the user's may reach cairn, and cairn may leave nothing with the user.
    os.environ["XDG_CACHE_HOME"] = str(workspace.path() / "cache")
    os.environ["XDG_STATE_HOME"] = str(workspace.path() / "state")
    os.environ["XDG_CONFIG_HOME"] = str(workspace.path() / "config")
    os.environ.pop("DEBUGINFOD_URLS", None)
    os.environ["PATH"] = f"/usr/lib/llvm-22/bin:{os.environ['PATH']}"
    os.environ.setdefault("ASAN_OPTIONS", "exitcode=99:allocator_may_return_null=1")
    os.environ.setdefault("UBSAN_OPTIONS", "exitcode=99:print_stacktrace=1")


def pytest_collection_modifyitems(items):
    """Some slow tests first build a board or cross-compile cairn."""
    for item in items:
        if item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.timeout(1800))


def pytest_unconfigure(config):
    if not hasattr(config, "workerinput"):
        workspace.remove()


@pytest.fixture(params=["x86_64", "arm", "aarch64"])
def arch(request):
    return request.param
