"""From a core to the backtraces of all its threads, beside eu-stack and GDB."""
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, Iterator, Optional

from benchmarks.harness import PROGRAMS, PYTHON, Bench, Table, Timing, Word, check, figure, ratio

ALL = "thread apply all bt"
SAME_WORK = ["set print frame-arguments none", "set backtrace past-main on", ALL]
GDB_LIMIT = 5

# For each thread, the address, file and line of each frame.
Stacks = dict[int, list[tuple[int, str, int]]]


@dataclass
class Case:
    name: str
    program: Path
    core: Path
    other_core: Optional[Path] = None
    debug_files: Optional[Path] = None

    def arguments(self, core: Optional[Path] = None) -> list[Word]:
        setting = f"set debug-file-directory {self.debug_files}:/usr/lib/debug"
        return [*(["-iex", setting] if self.debug_files else []), self.program, core or self.core]

    def eu_stack(self, bench: Bench) -> list[Word]:
        folders = f"{self.debug_files}:" if self.debug_files else ""
        return [bench.eu_stack, "-n", "0", "-s", "-i", "-e", self.program, "--core", self.core,
                f"--debuginfo-path={folders}/usr/lib/debug"]


def cases(bench: Bench) -> Iterator[Case]:
    small, threads, overflow = (bench.compile(PROGRAMS / f"{name}.c")
                                for name in ("small_abort", "threads", "overflow"))
    yield Case("small C program, with libc6-dbg", small, bench.core(small), bench.core(small, "1"))
    yield Case("python3.11, with python3.11-dbg", PYTHON,
               bench.core(PYTHON, PROGRAMS / "deep_abort.py"),
               bench.core(PYTHON, PROGRAMS / "other_abort.py"))
    yield Case("1,000 threads of 50 frames", threads, bench.core(threads, "1000", "46"))
    yield Case("stack overflow, 100,000 frames", overflow, bench.core(overflow))


def stacks_of_eu_stack(output: str) -> Stacks:
    return {int(tid): [(int(pc, 16), Path(file).name, int(line or 0)) for pc, file, line
                       in re.findall(r"^#\d+ +0x(\w+).*(?:\n    (.*?):(\d+))?", frames, re.M)]
            for tid, frames in re.findall(r"^TID (\d+):\n((?:[# ].*\n)*)", output, re.M)}


def stacks_of_cairn(output: str) -> Stacks:
    traces = (json.loads(line) for line in output.splitlines())
    return {trace["tid"]: [(int(frame["pc"], 16), Path(frame["file"] or "").name,
                            frame["line"] or 0)
                           for frame in trace["frames"] if frame["kind"] != "tail-call"]
            for trace in traces if "frames" in trace}


def check_agreement(bench: Bench, case: Case, peer: Timing) -> None:
    """eu-stack shows no tail calls. Both an empty and a filled cache must give its frames."""
    theirs = stacks_of_eu_stack(peer.output)
    bench.empty_cache()
    for _ in range(2):
        ours = stacks_of_cairn(
            bench.run_once(bench.cairn(SAME_WORK, "--json", *case.arguments())).output)
        check(ours and ours.keys() == theirs.keys(), f"{case.name}: the threads differ")
        for tid, frames in ours.items():
            if not frames[-1][1]:  # eu-stack gives _start the line of whatever lies before it
                theirs[tid][-1] = (theirs[tid][-1][0], "", 0)
            differences = [pair for pair in zip(frames, theirs[tid]) if pair[0] != pair[1]]
            check(frames == theirs[tid], f"{case.name}: thread {tid} has {len(frames)} frames, and"
                  f" {len(theirs[tid])} for eu-stack; first differences: {differences[:3]}")


def tables(bench: Bench, all_cases: Iterable[Case], subject: str = "") -> Iterator[Table]:
    plain = Table(
        f"Core to backtraces{subject}",
        "All threads, with lines and inlined frames and without arguments, beside "
        "`eu-stack -n 0 -s -i`, whose frames must agree. CPU ms. The cache is empty, filled by the "
        "same core, or filled by a different crash of the same program.",
        ["Core", "eu-stack", "Empty cache", "Filled", "Filled by another crash",
         "Peak MB: eu-stack, empty, filled"])
    full = Table(f"Backtraces with arguments{subject}", f"`{ALL}` with default settings. CPU ms.",
                 ["Core", "GDB", "Empty cache", "Filled", "Peak MB: GDB, empty, filled"])
    for case in all_cases:
        peer = bench.time(case.eu_stack(bench), statuses=(0, 1))
        check_agreement(bench, case, peer)
        command = bench.cairn(SAME_WORK, *case.arguments())
        timings = [bench.time(command), bench.time(command, "filled")]
        memory = ", ".join(figure(timing.memory) for timing in (peer, *timings))
        if case.other_core:
            other = bench.cairn(SAME_WORK, *case.arguments(case.other_core))
            timings.append(bench.time(command, prepare=lambda: bench.run_once(other)))
        cells = [f"{timing} ({ratio(peer, timing)})" for timing in timings] + [""]
        plain.add(case.name, peer, *cells[:3], memory)

        gdb = bench.time(bench.gdb([ALL], *case.arguments()),
                         limit=GDB_LIMIT * (24 if case.debug_files else 1))
        command = bench.cairn([ALL], *case.arguments())
        timings = [bench.time(command), bench.time(command, "filled")]
        full.add(case.name, gdb, *(f"{timing} ({ratio(gdb, timing)})" for timing in timings),
                 ", ".join(figure(timing.memory) for timing in (gdb, *timings)))
    yield plain
    yield full


def run(bench: Bench) -> Iterator[Table]:
    return tables(bench, cases(bench))
