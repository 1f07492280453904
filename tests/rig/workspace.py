"""A scratch folder for one run of the tests, shared by its workers."""
import fcntl
import hashlib
import os
import shutil
import tempfile
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CAIRN_BUILD", TOP / "build"))
# Emulated boards take long to make, so they outlive a run.
os.environ.setdefault(
    "CAIRN_RIG_CACHE", f"{os.environ.get('XDG_CACHE_HOME') or Path.home() / '.cache'}/cairn-rig")


def create():
    os.environ["CAIRN_WORKSPACE"] = tempfile.mkdtemp(prefix="cairn-tests-")


def remove():
    shutil.rmtree(path())


def path():
    return Path(os.environ["CAIRN_WORKSPACE"])


def once(key, make):
    """Return a folder that `make(folder)` has filled, calling it once per key and run."""
    folder = path() / hashlib.sha1(repr(key).encode()).hexdigest()[:12]
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".done").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            (folder / ".done").touch()
    return folder
