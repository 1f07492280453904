"""Compare cairn's frames with a shadow stack at every instruction of small programs.

Run with -s to see every score. With ORACLE_KEEP=FOLDER the programs are kept, for disassembly.
"""
import contextlib
import itertools
import json
import os
import shutil
import subprocess

import pytest

from accuracy import elf
from rig import programs, stubs, workspace

ORACLE = workspace.BUILD / "obj/tests/tools/oracle/run"
# Thumb-1 has no hard-float ABI, so these programs pass no float to the C library.
THUMB1 = ("-mthumb -march=armv6 -mfloat-abi=soft -D__ARM_PCS_VFP "
          "-Wl,--no-warn-mismatch,--dynamic-linker=/lib/ld-linux-armhf.so.3")
PROBES = "-fstack-clash-protection"
MACHINES = {
    "x86_64": ("x86_64", PROBES),
    "arm": ("arm", f"-marm {PROBES}"),
    "thumb2": ("arm", f"-mthumb {PROBES}"),
    "thumb1": ("arm", THUMB1),
    "aarch64": ("aarch64", PROBES),
    "pac": ("aarch64", f"-mbranch-protection=standard {PROBES}"),
}
COMPILERS = {"gcc": "-freorder-blocks-and-partition", "clang": "-Wno-unused-command-line-argument"}
LINKING = {"now": "-Wl,-z,now", "lazy": "-Wl,-z,lazy", "static": "-static",
           "lld": "-fuse-ld=lld -Wl,-z,lazy"}
FORCED = [("full", "cfi"), ("stripped", "cfi"), ("stripped", "exidx"), ("bare", "code"),
          ("bare", "frame-pointer"), ("bare", "scan")]
VIEWS = [(copy, "default") for copy in ("full", "stripped", "bare")] + FORCED


def make_copies(program, arch, folder):
    """The program as built, stripped, and stripped of its unwind tables too."""
    shutil.copy(program, folder / "full")
    subprocess.run([programs.tool(arch, "strip"), "-o", folder / "stripped", program], check=True)
    shutil.copy(folder / "stripped", folder / "bare")
    elf.drop_tables(folder / "bare")


def score(source, machine, compiler, flags, folder, period=0, floats=False):
    """Step through a program; return the scores of its views and the misses as text."""
    arch, machine_flags = MACHINES[machine]
    flags = (f"-g -funwind-tables {machine_flags} {COMPILERS[compiler]} {flags} "
             f"{'-DINTERRUPTED' * bool(period)} -Wl,--section-start=.far=0x9000000")
    program = programs.build(source, arch, flags, compiler)
    make_copies(program, arch, folder)
    command = [ORACLE, "-s", programs.sysroot(arch), "-i", str(period), *["-f"] * floats]
    with contextlib.ExitStack() as cleanup:
        if arch != "x86_64":
            # Signing with qemu's own algorithm is many times quicker.
            cpu = "max,pauth-impdef=on,sve=off" if arch == "aarch64" else "cortex-a15"
            stub = stubs.qemu_user(arch, program, flags=["-cpu", cpu], env={})
            command += ["-r", cleanup.enter_context(stub).address]
        views = [word for copy, methods in VIEWS for word in (folder / copy, methods)]
        done = subprocess.run([*command, program, *views], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    lines = done.stdout.splitlines()
    return dict(zip(VIEWS, map(json.loads, lines[-len(VIEWS):]))), lines[:-len(VIEWS)]


@pytest.fixture
def check(request, tmp_path):
    def run(source, machine, *arguments, **options):
        try:
            scores, misses = score(source, machine, *arguments, tmp_path, **options)
        finally:
            if keep := os.environ.get("ORACLE_KEEP"):
                shutil.copytree(tmp_path, f"{keep}/{request.node.name}", dirs_exist_ok=True)
        print("", *misses, sep="\n")
        for (copy, methods), tallies in scores.items():
            print(f"{copy:9}{methods:14}", *(f"{name} {count}" for name, count in tallies.items()))
        faults = [f"{name} in {view}" for view, tallies in scores.items()
                  for name in faults_of(view, tallies)]
        if faults:
            pytest.fail("; ".join(faults), pytrace=False)
    return run


def faults_of(view, tallies):
    assert tallies["stops"] > 300
    yield from (name for name in ("misleading", "wrong_registers") if tallies[name])
    if view[1] == "default":
        if tallies["exact"] < 0.998 * tallies["stops"]:
            yield "too few exact"
        if tallies["trusted"] < 0.99 * tallies["stops"]:
            yield "too few trusted"


def cases(quick, *axes):
    """Every combination, as a slow test unless it is among the quick ones."""
    return [pytest.param(*case, marks=[] if " ".join(case) in quick else [pytest.mark.slow])
            for case in itertools.product(*axes)]


QUICK_IDIOMS = ["x86_64 gcc O2", "x86_64 clang O0", "arm gcc O0", "arm clang O2", "thumb2 gcc O2",
                "thumb2 clang Os", "thumb1 gcc Os", "aarch64 clang Os", "pac gcc O2"]


@pytest.mark.parametrize("machine, compiler, level",
                         cases(QUICK_IDIOMS, MACHINES, COMPILERS, ["O0", "O2", "Os"]))
def test_idioms(check, machine, compiler, level):
    check("oracle_idioms.c", machine, compiler, f"-{level} {LINKING['now']}", floats=level == "O2")


@pytest.mark.parametrize("machine", ["x86_64", "arm", "thumb2", "aarch64"])
def test_assembly(check, machine):
    check("oracle_assembly.c", machine, "gcc", f"-O2 {LINKING['now']}", period=37)


@pytest.mark.parametrize("machine", cases([], MACHINES))
def test_signals(check, machine):
    check("oracle_idioms.c", machine, "gcc", f"-O2 {LINKING['now']}", period=7)


@pytest.mark.parametrize("machine, linking", cases(
    ["x86_64 lazy"], ["x86_64", "thumb2", "aarch64"], ["lazy", "static", "lld"]))
def test_linking(check, machine, linking):
    compiler = "clang" if linking == "lld" else "gcc"
    check("oracle_idioms.c", machine, compiler, f"-O2 {LINKING[linking]}")
