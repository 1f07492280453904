"""How long a backtrace of all threads keeps a running process stopped."""
import statistics
import subprocess
from typing import Iterator, Sequence

from benchmarks.harness import PROGRAMS, Bench, Table, Word, call, check, figure

FRAMES = 198 * 51


def longest_pause(process: "subprocess.Popen[str]") -> float:
    assert process.stdin and process.stdout
    print(file=process.stdin, flush=True)
    return float(process.stdout.readline())


def pause_under(process: "subprocess.Popen[str]", command: Sequence[Word], runs: int) -> float:
    pauses = []
    for _ in range(runs):
        longest_pause(process)
        output = call(*command)
        pauses.append(longest_pause(process))
        check(output.count(" descend") == FRAMES, f"{command[0]} did not show every frame")
    return statistics.median(pauses)


def run(bench: Bench) -> Iterator[Table]:
    program = bench.compile(PROGRAMS / "paused.c", "-g -O2 -pthread -fno-optimize-sibling-calls")
    commands = ["thread apply all bt"]
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as process:
        ours = pause_under(process, bench.cairn(commands, "-p", str(process.pid)), 15)
        peer = pause_under(process, bench.gdb(commands, "-p", str(process.pid)), 3)
    table = Table("A live process", "`thread apply all bt` in batch mode, for 200 threads of 50 "
                  "frames. One of them measures the longest time for which it did not run.",
                  ["cairn, ms stopped", "GDB, ms stopped", "Ratio"])
    table.add(figure(ours), figure(peer), f"{figure(peer / ours)}x")
    yield table
