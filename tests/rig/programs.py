"""Compile the programs in tests/programs, and crash them into cores."""
import resource
import subprocess
from pathlib import Path

from rig import workspace

SOURCES = workspace.TOP / "tests/programs"
TRIPLES = {"x86_64": "x86_64-linux-gnu", "arm": "arm-linux-gnueabihf",
           "aarch64": "aarch64-linux-gnu"}


def sysroot(arch):
    return "/" if arch == "x86_64" else f"/usr/{TRIPLES[arch]}"


def emulator(arch):
    return [f"qemu-{arch}", "-L", sysroot(arch)]


def tool(arch, name):
    return name if arch == "x86_64" else f"{TRIPLES[arch]}-{name}"


def build(source, arch="x86_64", flags="-g -O0", compiler="gcc", strip=False):
    """Compile a source, named within tests/programs or by a full path, once per run."""
    source = SOURCES / source
    plus = source.suffix == ".cc"
    if compiler == "gcc":
        command = [tool(arch, "g++" if plus else "gcc")]
    else:
        command = ["clang++" if plus else "clang", f"--target={TRIPLES[arch]}"]

    def make(folder):
        subprocess.run([*command, source.name, "-o", folder / source.stem, *flags.split(),
                        *["-s"] * strip], cwd=source.parent, check=True)

    return workspace.once((source, arch, flags, compiler, strip), make) / source.stem


def allow_cores():
    limit = resource.getrlimit(resource.RLIMIT_CORE)[1]
    resource.setrlimit(resource.RLIMIT_CORE, (limit, limit))


def crash(program, *arguments, arch="x86_64"):
    """Run a program that crashes, once per run; return the kernel's core, or qemu-user's."""
    def make(folder):
        native = arch == "x86_64"
        if not native:  # keeps the kernel from dumping the emulator too
            (folder / "core").mkdir()
        subprocess.run([*([] if native else emulator(arch)), program, *arguments], cwd=folder,
                       preexec_fn=allow_cores, capture_output=True, timeout=120)
        cores = list(folder.glob("core*" if native else "qemu_*.core"))
        pattern = Path("/proc/sys/kernel/core_pattern").read_text().strip()
        assert cores, f"no core: the tests need `sysctl kernel.core_pattern=core`, not {pattern}"
        cores[0].rename(folder / "dump")

    return workspace.once(("core", program, arguments, arch), make) / "dump"


def line_of(source, marker):
    """The number of the one line of a source that contains `marker`."""
    lines = (SOURCES / source).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if marker in line]
    return number
