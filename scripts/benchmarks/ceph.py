"""ceph-osd, as a large C++ program: unpacked into the work folder, and never installed."""
import re
import shutil
from pathlib import Path
from typing import Iterator

from benchmarks import backtraces, lookups
from benchmarks.harness import Bench, Table, call, check
from debian_root import unpack


def fetch(root: Path) -> None:
    plan = call("apt-get", "install", "--simulate", "--no-install-recommends", "ceph-osd-dbg")
    libraries = re.findall(r"^Inst (lib\S+) \(", plan, re.M)
    call("apt-get", "download", "ceph-osd", "ceph-osd-dbg", "ceph-base", "ceph-common", *libraries,
         cwd=root)
    for package in root.glob("*.deb"):
        unpack(package, root, "--exclude=./usr/share")
        package.unlink()


def dump(bench: Bench, root: Path, folder: Path, stop_at: list[str]) -> None:
    """Stop it while it formats a store in a file, which needs no cluster and no network."""
    path = ":".join(str(library) for pattern in ("lib/*-gnu", "usr/lib/*-gnu", "usr/lib/*-gnu/ceph")
                    for library in root.glob(pattern))
    (folder / "data").mkdir()
    call(*bench.gdb([f"set environment LD_LIBRARY_PATH={path}", "set breakpoint pending on",
                     *stop_at, "run", "gcore dump", "kill"], "--readnever", "--args",
                    root / "usr/bin/ceph-osd", "--no-mon-config", "-c", "/dev/null", "-i", "0",
                    "-f", "--mkfs", "--osd-data", folder / "data", "--admin-socket=",
                    "--log-file=", f"--run-dir={folder}", "--bluestore-block-size=1G",
                    "--fsid=00000000-0000-0000-0000-000000000001"), cwd=folder)
    shutil.rmtree(folder / "data")
    check((folder / "dump").exists(), "ceph-osd did not reach its breakpoint")


def run(bench: Bench) -> Iterator[Table]:
    root = bench.folder("ceph", fetch)
    core = bench.folder("ceph core", lambda folder: dump(
        bench, root, folder, ["break BlueStore::queue_transactions"]))
    other = bench.folder("other ceph core", lambda folder: dump(
        bench, root, folder, ["break BlueFS::fsync"]))
    program, debug_files = root / "usr/bin/ceph-osd", root / "usr/lib/debug"
    case = backtraces.Case("ceph-osd, with ceph-osd-dbg", program, core / "dump", other / "dump",
                           debug_files)
    yield from backtraces.tables(bench, [case], ": ceph-osd")
    subject = lookups.Subject("ceph-osd", program, "OSD::mkfs", "BlueStore.cc:6300",
                              "Cycles::cycles_per_sec",
                              ["-iex", f"set debug-file-directory {debug_files}"])
    yield lookups.table(bench, [subject], "Commands: ceph-osd")
