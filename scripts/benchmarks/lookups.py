"""Start-up and the commands that look names up, beside GDB."""
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator

from benchmarks.harness import PROGRAMS, PYTHON, Bench, Table, Word, check, ratio
from benchmarks.scaling import large_program


@dataclass
class Subject:
    name: str
    program: Path
    function: str
    line: str
    variable: str
    options: list[Word] = field(default_factory=list)

    def commands(self) -> dict[str, tuple[str, str]]:
        """Each with a pattern for the part of its output on which the two must agree."""
        name = self.function.split("::")[-1]
        return {
            "the prompt": (r"echo ready\n", r"ready"),
            "`break FUNCTION`": (f"break {self.function}", r"Breakpoint 1 at 0x\w+"),
            "`break FILE:LINE`": (f"break {self.line}", r"Breakpoint 1 at 0x\w+"),
            "`print GLOBAL`": (f"print {self.variable}", r"\$1 = .*"),
            "completion": (f"complete break {self.function[:-2]}", re.escape(self.function)),
            "`list FUNCTION`": (f"list {self.function}", rf"{name}\(|\w+\.cc?(?=: No such file)"),
            "`disassemble FUNCTION`": (f"disassemble {self.function}", r"0x\w+ <\+\d+>"),
        }


def subjects(bench: Bench) -> Iterator[Subject]:
    yield Subject("small C program", bench.compile(PROGRAMS / "overflow.c"), "descend",
                  "overflow.c:8", "sink")
    yield Subject("python3.11", PYTHON, "builtin_sorted", "listobject.c:2250", "Py_Version")
    ledger = "ledger::reconcile", "containers.cc:38", "ledger::entries"
    yield Subject("20 C++ units from Clang", large_program(bench, "clang++-22", 20), *ledger)
    yield Subject("20 C++ units from GCC", large_program(bench, "g++", 20), *ledger)


def compare(bench: Bench, subject: Subject, label: str) -> str:
    command, pattern = subject.commands()[label]
    arguments = [*subject.options, subject.program]
    gdb = bench.time(bench.gdb([command], *arguments), statuses=(0, 1))
    ours = bench.time(bench.cairn([command], *arguments), statuses=(0, 1))
    # Both complain, after the look-up, when they are to list a file that is not installed.
    answers = [re.findall(pattern, timing.output + timing.errors)[:1] for timing in (gdb, ours)]
    check(answers[0] and answers[0] == answers[1],
          f"{command} in {subject.name}: GDB gave {answers[0]}, and cairn {answers[1]}")
    return f"{gdb}, {ours} ({ratio(gdb, ours)})"


def table(bench: Bench, all_subjects: list[Subject], title: str) -> Table:
    result = Table(title, "From starting on a program, with an empty cache, to the end of one "
                   "command. CPU ms of GDB, then of cairn; their answers must agree.",
                   ["Command", *(subject.name for subject in all_subjects)])
    for label in all_subjects[0].commands():
        result.add(label, *(compare(bench, subject, label) for subject in all_subjects))
    return result


def run(bench: Bench) -> Iterator[Table]:
    yield table(bench, list(subjects(bench)), "Commands")
