"""A module for each fuzz target. Its `seeds(fixtures)` yields inputs as bytes, and may leave files
for the target in the folder `fixtures`. OPTIONS, if there, are further options for libFuzzer, and
MUTATIONS is how many mutated inputs the ordinary tests try."""
import importlib
import struct
import subprocess
import tempfile
from pathlib import Path

from rig import programs

TARGETS = sorted(path.stem[5:] for path in Path(__file__).parents[1].glob("fuzz_*.c"))
ARCHES = ["x86_64", "arm", "aarch64"]  # in the order of fuzz_arch
SMALL = "-nostdlib -static -Wl,-z,max-page-size=16,-z,noseparate-code,--eh-frame-hdr,--build-id"


def module(target):
    return importlib.import_module(f"{__name__}.{target}")


def write(target, folder):
    """Fill folder/seeds and folder/fixtures; return the seeds' paths."""
    for name in ("seeds", "fixtures"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    paths = []
    for number, seed in enumerate(module(target).seeds(folder / "fixtures")):
        paths.append(folder / "seeds" / str(number))
        paths[-1].write_bytes(seed)
    return paths


def small_program(arch, flags="-O2", compiler="gcc"):
    """A program of a few kilobytes, which crashes."""
    return programs.build("freestanding.c", arch, f"{flags} {SMALL}", compiler)


def section(program, arch, name):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([programs.tool(arch, "objcopy"), f"--dump-section={name}={folder}/part",
                        program, f"{folder}/copy"], capture_output=True)
        part = Path(folder, "part")
        return part.read_bytes() if part.exists() else b""


def counted(*parts):
    """As take_section reads them."""
    return b"".join(struct.pack("<H", len(part)) + part for part in parts)
