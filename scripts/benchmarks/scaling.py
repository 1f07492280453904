"""How time and memory grow when the job is ten times the size."""
import shutil
from pathlib import Path
from typing import Callable, Iterator

from benchmarks.harness import PROGRAMS, Bench, Table, Word, call, check, figure

# Given a size, the arguments that open its core, and the least number of frames that it has.
Job = Callable[[Bench, int], tuple[list[Word], int]]


def threads(bench: Bench, count: int) -> tuple[list[Word], int]:
    program = bench.compile(PROGRAMS / "threads.c")
    return [program, bench.core(program, str(count), "46")], 48 * count


def arm_threads(bench: Bench, count: int) -> tuple[list[Word], int]:
    root = "/usr/arm-linux-gnueabihf"
    program = bench.compile(PROGRAMS / "threads.c", "-O2 -s -pthread", "arm-linux-gnueabihf-gcc")
    core = bench.core("qemu-arm", "-L", root, program, str(count), "46")
    return ["--sysroot", root, program, core], 48 * count


def depth(bench: Bench, frames: int) -> tuple[list[Word], int]:
    program = bench.compile(PROGRAMS / "overflow.c")
    return [program, bench.core("prlimit", f"--stack={frames * 84}", program)], frames


def modules(bench: Bench, count: int) -> tuple[list[Word], int]:
    program = bench.compile(PROGRAMS / "library_chain.c")
    library = bench.compile(PROGRAMS / "library_chain.c", "-g -O2 -shared -fPIC")
    folder = bench.folder(f"{count} libraries", lambda folder: [
        shutil.copy(library, folder / f"lib{number}.so") for number in range(count)])
    return [program, bench.core("sh", "-c", 'exec "$0" "$1"/*.so', program, folder)], count


def large_program(bench: Bench, compiler: str, units: int) -> Path:
    """The unit that crashes comes last."""
    source = PROGRAMS / "containers.cc"
    filler, main = (bench.compile(source, f"-g -O1 -c {flags}", compiler)
                    for flags in ("", "-DWITH_MAIN"))
    return bench.folder(f"{compiler} {units} units", lambda folder: call(
        compiler, *[filler] * (units - 1), main, "-o", folder / "program")) / "program"


def debug_info(compiler: str) -> Job:
    def job(bench: Bench, units: int) -> tuple[list[Word], int]:
        program = large_program(bench, compiler, units)
        return [program, bench.core(program)], 4
    return job


JOBS: list[tuple[str, Job, int]] = [
    ("threads of 50 frames", threads, 100),
    ("the same on ARM32, stripped", arm_threads, 30),
    ("frames in one stack", depth, 100_000),
    ("modules, each with a frame", modules, 50),
    ("C++ units from GCC", debug_info("g++"), 20),
    ("C++ units from Clang, with no `.debug_aranges`", debug_info("clang++-22"), 20),
]


def run(bench: Bench) -> Iterator[Table]:
    table = Table("Ten times the job", "`thread apply all bt` on a core, with arguments and an "
                  "empty cache.", ["Job", "Size", "CPU ms", "Growth", "Peak MB", "Growth"])
    for name, job, size in JOBS:
        timings = []
        for arguments, frames in (job(bench, size), job(bench, 10 * size)):
            timings.append(bench.time(bench.cairn(["thread apply all bt"], *arguments)))
            check(timings[-1].output.count("\n#") >= frames, f"{name}: frames are missing")
        small, large = timings
        table.add(name, f"{size:,} to {10 * size:,}", f"{small} to {large}",
                  f"{figure(large.cpu / small.cpu)}x",
                  f"{figure(small.memory)} to {figure(large.memory)}",
                  f"{figure(large.memory / small.memory)}x")
    yield table
