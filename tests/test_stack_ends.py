"""Every stack is followed to its true end, with neither symbols nor tables, and by scanning too."""
import shutil
import subprocess

import pytest

from accuracy import elf
from rig import cairn, programs

PLACES = ["main", "thread", "coroutine", "constructor", "exit"]


def trace_of(arch, program, core, *commands):
    return cairn.batch_json(["set backtrace past-main on", *commands, "bt"], "--sysroot",
                            programs.sysroot(arch), program, core)[-1]


def machine_frames(trace):
    return [frame["pc"] for frame in trace["frames"] if frame["kind"] == "normal"]


def bare_copy(arch, program, folder):
    bare = shutil.copy(program, folder)
    subprocess.run([programs.tool(arch, "strip"), bare], check=True)
    elf.drop_tables(folder / program.name)
    return bare


@pytest.mark.parametrize("linking, places", [("", PLACES), ("-static", ["main", "thread"])],
                         ids=["dynamic", "static"])
def test_the_end_is_recognised(arch, linking, places, tmp_path):
    program = programs.build("stack_ends.c", arch, f"-O2 -pthread -funwind-tables {linking}")
    bare = bare_copy(arch, program, tmp_path)
    for place in places:
        core = programs.crash(program, place, arch=arch)
        named, trace = (trace_of(arch, copy, core) for copy in (program, bare))
        assert cairn.functions(named)[:4] == ["crash"] * 3 + ["plain"], place
        assert machine_frames(trace) == machine_frames(named), place
        assert trace["end"] == "outermost", (place, trace)
        assert all(frame["reliable"] for frame in trace["frames"]), (place, trace)


def test_a_scan_keeps_recursion_and_is_marked(arch):
    program = programs.build("stack_ends.c", arch, "-O2 -pthread -funwind-tables ")
    core = programs.crash(program, "main", arch=arch)
    truth = trace_of(arch, program, core)
    scanned = trace_of(arch, program, core, "set unwind methods scan")
    # A link register that was also saved shows twice: only the code could tell that from recursion.
    found = iter(machine_frames(scanned))
    assert all(pc in found for pc in machine_frames(truth)[:5]), scanned
    assert not any(frame["reliable"] for frame in scanned["frames"][1:])


def test_a_return_to_the_entry_point_is_doubted_every_time():
    done = cairn.batch(["break *leaf", "run", "set var *(long *)$sp = &_start", "bt", "stepi",
                        "bt"], programs.build("oracle_idioms.c", flags="-g -O2"))
    callers = [line for line in done.stdout.splitlines() if line.startswith("#1")]
    assert len(callers) == 2 and all("UNRELIABLE" in line for line in callers), done.stdout
