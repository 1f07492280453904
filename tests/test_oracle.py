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
from rig import cairn, programs, stubs, workspace
from rig.minidump import library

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
    "sve": ("aarch64", f"-march=armv8-a+sve {PROBES}"),
}
COMPILERS = {"gcc": "-freorder-blocks-and-partition", "clang": "-Wno-unused-command-line-argument"}
LINKING = {"now": "-Wl,-z,now", "lazy": "-Wl,-z,lazy", "static": "-static",
           "lld": "-fuse-ld=lld -Wl,-z,lazy"}
LOADERS = {"x86_64": "ld-linux-x86-64.so.2", "arm": "ld-linux-armhf.so.3",
           "aarch64": "ld-linux-aarch64.so.1"}
# Each view is a copy of the program, and the methods that may unwind it.
VIEWS = [("full", "default"), ("stripped", "default"), ("bare", "default"), ("full", "cfi"),
         ("stripped", "exidx"), ("bare", "code"), ("bare", "frame-pointer"), ("bare", "scan")]


class Run:
    def __init__(self, folder, source, machine, compiler, flags, linking="now", period=0):
        self.folder, self.period, self.environment = folder, period, {}
        self.machine = machine
        self.arch, machine_flags = MACHINES[machine]
        self.program = programs.build(source, self.arch, " ".join([
            "-g -funwind-tables -Wl,--section-start=.far=0x9000000", machine_flags, flags,
            COMPILERS[compiler], LINKING[linking], "-DINTERRUPTED" * bool(period)]), compiler)
        shutil.copy(self.program, folder / "full")
        subprocess.run([programs.tool(self.arch, "strip"), "-o", folder / "stripped", self.program],
                       check=True)
        shutil.copy(folder / "stripped", folder / "bare")
        elf.drop_tables(folder / "bare")

    def score(self, views, *options):
        """Step through the program; print the misses, and return each view's tallies."""
        command = [ORACLE, "-s", programs.sysroot(self.arch), "-i", str(self.period), *options]
        with contextlib.ExitStack() as cleanup:
            if self.arch != "x86_64":
                # Signing with qemu's own algorithm is many times quicker.
                cpu = "cortex-a15" if self.arch == "arm" else "max,pauth-impdef=on,sve=" + (
                    "on,sve384=on" if self.machine == "sve" else "off")
                stub = stubs.qemu_user(self.arch, self.program, flags=["-cpu", cpu],
                                       env=self.environment)
                command += ["-r", cleanup.enter_context(stub).address]
            pairs = [word for copy, methods in views for word in (self.folder / copy, methods)]
            done = subprocess.run([*command, self.program, *pairs], capture_output=True, text=True,
                                  env=os.environ | self.environment)
        assert done.returncode == 0, done.stdout + done.stderr
        lines = done.stdout.splitlines()
        scores = dict(zip(views, map(json.loads, lines[-len(views):])))
        print("", *lines[:-len(views)], sep="\n")
        for (copy, methods), tallies in scores.items():
            print(f"{copy:9}{methods:14}", *(f"{name} {count}" for name, count in tallies.items()))
        return scores

    def check(self, *options, views=VIEWS):
        faults = [f"{fault} in {' by '.join(view)}"
                  for view, tallies in self.score(views, *options).items()
                  for fault in faults_of(view[1], tallies)]
        if faults:
            pytest.fail("; ".join(faults), pytrace=False)


def faults_of(methods, tallies):
    assert tallies["stops"] > 300
    yield from (name for name in ("misleading", "wrong_registers") if tallies[name])
    exact, trusted = {"default": (0.998, 0.99), "breakpad": (0.95, 0.95)}.get(methods, (0, 0))
    if tallies["exact"] < exact * tallies["stops"]:
        yield "too few exact"
    if tallies["trusted"] < trusted * tallies["stops"]:
        yield "too few trusted"


@pytest.fixture
def folder(request, tmp_path):
    yield tmp_path
    if keep := os.environ.get("ORACLE_KEEP"):
        shutil.copytree(tmp_path, f"{keep}/{request.node.name}", dirs_exist_ok=True)


def cases(quick, *axes):
    """Every combination, as a slow test unless it is among the quick ones."""
    return [pytest.param(*case, marks=[] if " ".join(case) in quick else [pytest.mark.slow])
            for case in itertools.product(*axes)]


@pytest.mark.parametrize("machine, compiler, level", cases(
    ["x86_64 gcc O2", "x86_64 clang O0", "arm clang O2", "thumb2 gcc O2", "thumb1 gcc Os",
     "aarch64 clang Os", "pac gcc O2"], [name for name in MACHINES if name != "sve"],
    COMPILERS, ["O0", "O2", "Os"]))
def test_idioms(folder, machine, compiler, level):
    # Reading the floating-point registers at every step is slow, so few runs do.
    floats = ["-f"] * (machine in ("arm", "aarch64") and (compiler, level) == ("gcc", "O2"))
    Run(folder, "oracle_idioms.c", machine, compiler, f"-{level}").check(*floats)


@pytest.mark.parametrize("compiler, level", cases(["gcc O2"], COMPILERS, ["O0", "O2"]))
def test_frames_that_scale_with_the_vector_length(folder, compiler, level):
    run = Run(folder, "oracle_scalable.c", "sve", compiler, f"-{level}")
    scores = run.score(VIEWS, "-f")
    for (copy, methods), tallies in scores.items():
        # Code analysis does not follow the vector length, so without tables it need only be honest.
        assert not list(faults_of("code" if copy == "bare" else methods, tallies)), (copy, methods)
    assert not scores["full", "default"]["lost_registers"]


@pytest.mark.parametrize("machine", cases(["x86_64", "thumb2", "aarch64"],
                                          ["x86_64", "arm", "thumb2", "aarch64"]))
def test_assembly(folder, machine):
    Run(folder, "oracle_assembly.c", machine, "gcc", "-O2", period=97).check()


@pytest.mark.parametrize("machine", cases([], ["x86_64", "arm", "thumb2", "pac"]))
def test_signals(folder, machine):
    Run(folder, "oracle_idioms.c", machine, "gcc", "-O2", period=7).check()


@pytest.mark.parametrize("machine, linking", cases(
    ["x86_64 lazy"], ["x86_64", "thumb2", "aarch64"], ["lazy", "static", "lld"]))
def test_linking(folder, machine, linking):
    compiler = "clang" if linking == "lld" else "gcc"
    Run(folder, "oracle_idioms.c", machine, compiler, "-O2", linking).check()


@pytest.mark.slow
@pytest.mark.parametrize("machine, compiler, copy", [
    ("x86_64", "gcc", "stripped"), ("x86_64", "clang", "bare"), ("thumb2", "gcc", "stripped"),
    ("arm", "clang", "bare"), ("aarch64", "clang", "stripped"), ("pac", "gcc", "bare")])
def test_rows_that_dump_syms_wrote(folder, machine, compiler, copy):
    linking = "lazy" if machine in ("aarch64", "pac") else "now"
    run = Run(folder, "oracle_idioms.c", machine, compiler, "-O2 -Wl,--build-id", linking)
    # A store files symbols by name: the process's own, or under qemu-user the copy's.
    named = shutil.copy(folder / copy, folder / run.program.name)
    cairn.run("dump-syms", "--store", folder / "store", named, folder / copy,
              library(run.arch, "libc.so.6"), library(run.arch, LOADERS[run.arch]))
    if run.arch == "arm":  # whose lazy binder has no tables
        run.environment["LD_BIND_NOW"] = "1"
    run.check("-d", folder / "store", views=[(copy, "breakpad")])
