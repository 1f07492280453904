"""Writing Breakpad symbol files, beside Breakpad's own tool."""
import re
from pathlib import Path
from typing import Iterator

from benchmarks.harness import PYTHON, TOP, Bench, Table, call, check, figure, ratio

FILES = {
    "x86-64 libc, with libc6-dbg": Path("/usr/lib/x86_64-linux-gnu/libc.so.6"),
    "python3.11, with python3.11-dbg": PYTHON,
    "ARM libm, stripped": Path("/usr/arm-linux-gnueabihf/lib/libm.so.6"),
    "ARM libstdc++, stripped": Path("/usr/arm-linux-gnueabihf/lib/libstdc++.so.6"),
}


def with_debug_info(bench: Bench, file: Path) -> Path:
    """Breakpad's tool finds no debug file by build ID, so it is given one that is joined up."""
    match = re.search(r"Build ID: (..)(\w+)", call("readelf", "-n", file))
    if not match:
        return file
    debug = Path(f"/usr/lib/debug/.build-id/{match[1]}/{match[2]}.debug")
    if not debug.exists():
        return file
    return bench.folder(f"joined {file}", lambda folder: call(
        "eu-unstrip", "-o", folder / file.name, file, debug)) / file.name


def covered(symbols: str) -> str:
    sizes = re.findall(r"^STACK CFI INIT \w+ (\w+)", symbols, re.M)
    return f"{sum(int(size, 16) for size in sizes) / 1024:,.0f}"


def run(bench: Bench) -> Iterator[Table]:
    tools = call("env", f"CAIRN_RIG_CACHE={bench.work}", TOP / "scripts/install-breakpad")
    theirs = Path(tools.strip()) / "dump_syms"
    table = Table("Breakpad symbol files",
                  "CPU ms for `cairn dump-syms` and Breakpad's `dump_syms -d`, and the kilobytes "
                  "of code that each gives unwind rules for. Only cairn analyses code.",
                  ["File", "cairn", "Breakpad", "Ratio", "cairn, KB", "Breakpad, KB", "cairn, MB"])
    for name, original in FILES.items():
        file = with_debug_info(bench, original)
        ours = bench.time([bench.program, "dump-syms", file])
        peer = bench.time([theirs, "-d", file])
        check(ours.output.split("\n")[0] == peer.output.split("\n")[0], f"{name}: the IDs differ")
        table.add(name, ours, peer, ratio(peer, ours), covered(ours.output), covered(peer.output),
                  figure(ours.memory))
    yield table
