"""Printing values, completing their names and listing locals, beside GDB."""
import re
from typing import Iterator

from benchmarks.harness import PROGRAMS, PYTHON, Bench, Table, check, ratio

# Each command, and the part of its answer on which the two must agree.
COMMANDS = {
    "print PyLong_Type.tp_name": r"\$1 = .*",
    "print _PyRuntime.interpreters.head->id": r"\$1 = .*",
    "print errno": r"\$1 = .*",
    "ptype PyObject": r"type = [^}]*",
    "complete print PyLong_Ty": r"print PyLong_Ty.*",
    "complete print _PyRuntime.inte": r"print _PyRuntime.*",
    "bt full": r"^ +(?:ret|kwargs|exitcode) = \w+$",
}


def run(bench: Bench) -> Iterator[Table]:
    table = Table("Values", "One command on a core of python3.11, with python3.11-dbg and "
                  "libc6-dbg, from start to exit. The answers must agree. CPU ms.",
                  ["Command", "GDB", "Empty cache", "Filled"])
    files = (PYTHON, bench.core(PYTHON, PROGRAMS / "deep_abort.py"))
    for command, answer in COMMANDS.items():
        gdb = bench.time(bench.gdb([command], *files))
        ours = bench.cairn([command], *files)
        timings = [bench.time(ours), bench.time(ours, "filled")]
        expected = set(re.findall(answer, gdb.output, re.M))
        for timing in timings:
            check(expected and set(re.findall(answer, timing.output, re.M)) == expected,
                  f"the answers to `{command}` differ")
        table.add(f"`{command}`", gdb, *(f"{timing} ({ratio(gdb, timing)})" for timing in timings))
    yield table
