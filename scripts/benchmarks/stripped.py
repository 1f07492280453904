"""Backtraces of stripped Thumb code, where every frame needs code analysis."""
import json
import statistics
from typing import Iterator

from accuracy.record import corpus_folder
from accuracy.suite import ensure_recorded
from benchmarks.harness import Bench, Table, check, figure

CORPUS = "armhf-lua"
DEPTHS = range(27, 34)


def run(bench: Bench) -> Iterator[Table]:
    ensure_recorded(CORPUS)
    folder = corpus_folder(CORPUS)
    recorded = json.loads((folder / "truth.json").read_text())
    root = folder / "sysroot"
    program = f"{root}{recorded['program']}"
    ours, theirs = [], []
    for core, truth in recorded["stacks"].items():
        if len(truth) not in DEPTHS:
            continue
        runs = []
        for _ in range(3):
            bench.empty_cache()
            runs.append(bench.run_once(bench.cairn(["bt"], "--sysroot", root, program,
                                                   folder / core)))
        check(f"#{len(truth) - 1} " in runs[0].output, f"cairn cut the stack of {core} short")
        ours.append(statistics.median(run.cpu for run in runs))
        theirs.append(bench.run_once(bench.gdb(["bt"], "-iex", f"set sysroot {root}", program,
                                               folder / core, program="gdb-multiarch")).cpu)

    table = Table("Stripped Thumb code",
                  f"`bt` on each of the {len(ours)} cores of the {CORPUS} corpus that are 27 to 33 "
                  "frames deep; CPU ms, empty cache. GDB loses most of these stacks after a frame "
                  "or two.", ["Core", "cairn", "GDB", "Ratio"])
    ranked = sorted(zip(ours, theirs), key=lambda pair: pair[1] / pair[0])
    for name, (mine, peer) in (("median", ranked[len(ranked) // 2]), ("worst", ranked[0])):
        table.add(name, figure(mine), figure(peer), f"{figure(peer / mine)}x")
    yield table
