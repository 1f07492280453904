"""Run control, beside GDB."""
import re
from typing import Iterator, Sequence

from benchmarks.harness import PROGRAMS, PYTHON, Bench, Table, Timing, Word, check, figure

HITS, LOOPS = 10000, 2000


def both(bench: Bench, commands: Sequence[str], expected: str,
         *arguments: Word) -> tuple[Timing, Timing]:
    ours = bench.time(bench.cairn(commands, "--args", *arguments))
    theirs = bench.time(bench.gdb(commands, "--args", *arguments))
    for timing in (ours, theirs):
        check(re.search(expected, timing.output), f"expected {expected} in:\n{timing.output}")
    return ours, theirs


def run(bench: Bench) -> Iterator[Table]:
    table = Table("Run control",
                  "Elapsed time over ptrace, with an empty cache. The first row is the whole "
                  "session. The rates and the `next` are timed by the program itself.",
                  ["Task", "cairn", "GDB", "Gain"])
    ours, theirs = both(bench, ["break builtin_print", "run"],
                        r"Breakpoint 1(\.\d+)?, .*bltinmodule", PYTHON, "-S", "-c", "print()")
    table.add("Start python3.11, with python3.11-dbg, and stop at a function",
              f"{figure(ours.wall)} ms", f"{figure(theirs.wall)} ms",
              f"{figure(theirs.wall / ours.wall)}x")

    def milliseconds(flags: str, commands: Sequence[str], expected: str, count: int) -> list[float]:
        program = bench.compile(PROGRAMS / "loops.c", flags)
        timings = both(bench, commands, expected, program, str(count))
        return [float(re.findall(r"took ([\d.]+)", timing.output)[0]) for timing in timings]

    for flags in ("-O0", "-O2"):
        our_time, their_time = milliseconds(
            f"-g {flags}", ["break called if n < 0", "run"], "exited normally", HITS)
        table.add(f"Hits of a false conditional breakpoint, at {flags}",
                  f"{figure(1000 * HITS / our_time)} a second",
                  f"{figure(1000 * HITS / their_time)} a second",
                  f"{figure(their_time / our_time)}x")

    our_time, their_time = milliseconds(
        "-g -O0", ["break looping", "run", "next", "continue"], r"return total", LOOPS)
    table.add(f"Stop, `next` over a line that loops {LOOPS:,} times, and continue",
              f"{figure(our_time)} ms", f"{figure(their_time)} ms",
              f"{figure(their_time / our_time)}x")
    yield table
