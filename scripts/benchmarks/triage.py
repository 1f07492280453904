"""A thousand cores of python3.11: a hundred different ones, which take 500 MB, ten times over."""
import json
import re
from pathlib import Path
from typing import Iterator

from benchmarks.harness import PROGRAMS, PYTHON, Bench, Table, Timing, Word, call, check, figure

CORES = 1000
DIFFERENT = 100
COMPARED = 10


def check_agreement(ours: Timing, peer: list[Word]) -> None:
    rows = [json.loads(line) for line in ours.output.splitlines()]
    check(len(rows) == CORES and all(row.get("end") == "outermost" for row in rows),
          "a core has no complete trace")
    for row in rows[:COMPARED]:
        theirs = re.findall(r"^#\d+ +(0x\w+)", call(*peer, row["core"]), re.M)
        found = [int(frame["pc"], 16) for frame in row["frames"] if frame["kind"] != "tail-call"]
        check(set(found) <= {int(address, 16) for address in theirs},
              f"eu-stack lacks one of our frames in {row['core']}")


def run(bench: Bench) -> Iterator[Table]:
    cores: list[Path] = [bench.core(PYTHON, PROGRAMS / "varied_crash.py", str(seed))
                         for seed in range(DIFFERENT)] * (CORES // DIFFERENT)
    triage: list[Word] = [bench.program, "triage", "--json", "--jobs", "2"]
    eu_stack: list[Word] = [bench.eu_stack, "-n", "0", "-s", "-i", "-e", PYTHON, "--core"]
    peer = bench.time(["xargs", "-0", "-P2", "-n1", *eu_stack],
                      stdin="\0".join(map(str, cores[:DIFFERENT])))
    few, many = (bench.time([*triage, *cores[:count]]) for count in (DIFFERENT, CORES))
    check_agreement(many, eu_stack)

    table = Table("Triage", "100 different cores of python3.11 with python3.11-dbg, once or ten "
                  "times over, two at a time, from an empty cache. Memory is that of the largest "
                  "process.",
                  ["Command", "Cores", "Cores a second", "CPU ms a core", "MB", "Rate"])
    for name, count, timing in [("`xargs -P2 eu-stack -n 0 -s -i`", DIFFERENT, peer),
                                ("`cairn triage --json`", DIFFERENT, few),
                                ("`cairn triage --json`", CORES, many)]:
        table.add(name, f"{count:,}", figure(1000 * count / timing.wall),
                  figure(timing.cpu / count), figure(timing.memory),
                  f"{figure(count / timing.wall / (DIFFERENT / peer.wall))}x")
    yield table
