"""Unpack another architecture's Debian packages into a folder, leaving this machine's alone."""
import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Callable, Optional, Union

Word = Union[str, Path]


class RigError(Exception):
    """A step of making or running a rig failed."""


def call(*command: Word, cwd: Optional[Path] = None, stdin: Optional[str] = None) -> str:
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, input=stdin)
    if done.returncode:
        raise RigError(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def unpack(package: Path, folder: Path, *selection: str) -> None:
    call("bash", "-o", "pipefail", "-c", 'dpkg-deb --fsys-tarfile "$0" | tar -x "$@"', package,
         "-C", folder, "--no-same-owner", "--keep-directory-symlink", "--wildcards", *selection)


def private_apt(arch: str, work: Path) -> list[Word]:
    """Set up package lists for `arch` under `work`; return the options that make apt use them."""
    for folder in ("lists/partial", "cache/archives/partial"):
        (work / folder).mkdir(parents=True)
    (work / "status").touch()
    (work / "apt.conf").write_text(f"""
        APT::Architecture "{arch}"; Debug::NoLocking "true";
        Dir::State::Lists "{work}/lists"; Dir::State::status "{work}/status";
        Dir::Cache "{work}/cache";\n#clear APT::Update;\n""")
    options: list[Word] = ["-c", work / "apt.conf", "-o", f"APT::Architectures={arch}"]
    call("apt-get", *options, "update")
    return options


def populate(root: Path, work: Path, apt: list[Word], packages: list[str]) -> None:
    """Unpack the packages, and those that they depend on, into `root`."""
    call("apt-get", *apt, "install", "-d", "-y", "--no-install-recommends", *packages)
    for name in ("bin", "sbin", "lib"):
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")
    for package in work.glob("cache/archives/*.deb"):
        unpack(package, root, "--exclude=./usr/share")
    for link in list(root.rglob("*")):  # an absolute link would lead out of the root
        if link.is_symlink() and (target := os.readlink(link)).startswith("/"):
            link.unlink()
            link.symlink_to(os.path.relpath(root / target[1:], link.parent.resolve()))


def rig_cache() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cairn-rig"
    return Path(os.environ.get("CAIRN_RIG_CACHE") or default).resolve()


def cached(name: str, recipe: str, build: Callable[[Path], None]) -> Path:
    """A folder of the rig cache, which `build` fills on first use and when the recipe changes."""
    home = rig_cache() / name
    home.parent.mkdir(parents=True, exist_ok=True)
    stamp = home / "recipe"
    with open(f"{home}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != recipe:
            print(f"building {home}", file=sys.stderr)
            shutil.rmtree(home, ignore_errors=True)
            build(home)
            stamp.write_text(recipe)
    return home
