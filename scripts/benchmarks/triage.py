"""A thousand different cores of python3.11, which take 5 GB in the work folder."""
import json
import re
from pathlib import Path
from typing import Iterator

from benchmarks.harness import PROGRAMS, PYTHON, Bench, Table, Timing, Word, check, figure

CORES = 1000
PEER_CORES = 100


def check_agreement(ours: Timing, peer: Timing) -> None:
    """Addresses are randomised, so a frame of ours can match only in its own core."""
    rows = [json.loads(line) for line in ours.output.splitlines()]
    check(len(rows) == CORES and all(row.get("end") == "outermost" for row in rows),
          "a core has no complete trace")
    theirs = {int(address, 16) for address in re.findall(r"^#\d+ +(0x\w+)", peer.output, re.M)}
    check(all(int(frame["pc"], 16) in theirs for row in rows[:PEER_CORES]
              for frame in row["frames"] if frame["kind"] == "normal"),
          "eu-stack lacks one of our frames")


def run(bench: Bench) -> Iterator[Table]:
    cores: list[Path] = [bench.core(PYTHON, PROGRAMS / "varied_crash.py", str(seed))
                         for seed in range(CORES)]
    triage: list[Word] = [bench.program, "triage", "--json", "--jobs", "2"]
    peer = bench.time(["xargs", "-0", "-P2", "-n1", bench.eu_stack, "-n", "0", "-s", "-i", "-e",
                       PYTHON, "--core"], stdin="\0".join(map(str, cores[:PEER_CORES])))
    few, many = (bench.time([*triage, *cores[:count]]) for count in (PEER_CORES, CORES))
    check_agreement(many, peer)

    table = Table("Triage", "Different cores of python3.11 with python3.11-dbg, two at a time, "
                  "starting from an empty cache. Memory is that of the largest process.",
                  ["Command", "Cores", "Cores a second", "CPU ms a core", "MB", "Rate"])
    for name, count, timing in [("`xargs -P2 eu-stack -n 0 -s -i`", PEER_CORES, peer),
                                ("`cairn triage --json`", PEER_CORES, few),
                                ("`cairn triage --json`", CORES, many)]:
        table.add(name, f"{count:,}", figure(1000 * count / timing.wall),
                  figure(timing.cpu / count), figure(timing.memory),
                  f"{figure(count / timing.wall / (PEER_CORES / peer.wall))}x")
    yield table
