"""A thousand cores of python3.11: a hundred different ones, which take 500 MB, ten times over."""
import json
import re
from pathlib import Path
from typing import Iterator

from benchmarks.harness import PROGRAMS, PYTHON, Bench, Table, Timing, Word, check, figure

CORES = 1000
DIFFERENT = 100


def check_agreement(ours: Timing, peer: Timing) -> None:
    """Addresses are randomised, so a frame of ours can match only in its own core."""
    rows = [json.loads(line) for line in ours.output.splitlines()]
    check(len(rows) == CORES and all(row.get("end") == "outermost" for row in rows),
          "a core has no complete trace")
    theirs = {int(address, 16) for address in re.findall(r"^#\d+ +(0x\w+)", peer.output, re.M)}
    check(all(int(frame["pc"], 16) in theirs for row in rows[:DIFFERENT]
              for frame in row["frames"] if frame["kind"] == "normal"),
          "eu-stack lacks one of our frames")


def run(bench: Bench) -> Iterator[Table]:
    cores: list[Path] = [bench.core(PYTHON, PROGRAMS / "varied_crash.py", str(seed))
                         for seed in range(DIFFERENT)] * (CORES // DIFFERENT)
    triage: list[Word] = [bench.program, "triage", "--json", "--jobs", "2"]
    peer = bench.time(["xargs", "-0", "-P2", "-n1", bench.eu_stack, "-n", "0", "-s", "-i", "-e",
                       PYTHON, "--core"], stdin="\0".join(map(str, cores[:DIFFERENT])))
    few, many = (bench.time([*triage, *cores[:count]]) for count in (DIFFERENT, CORES))
    check_agreement(many, peer)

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
