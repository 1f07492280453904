"""Step a real program beside a shadow stack, and dump cores at instructions drawn at random."""
import json
import random
import re
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from typing import Iterator, NamedTuple

from accuracy import corefile, elf
from accuracy.guest import ARCHES, AT_ENTRY, Ended, Guest
from debian_root import RigError, call, populate, private_apt, rig_cache

STARTUP_FRAMES = 3
MUSL_WORKLOAD = "/usr/bin/workload"
TRIPLES = {"armhf": "arm-linux-gnueabihf", "arm64": "aarch64-linux-gnu",
           "amd64": "x86_64-linux-gnu"}


class Recipe(NamedTuple):
    arch: str
    packages: list[str]
    command: list[str]
    drop_tables: bool = False


class Call(NamedTuple):
    back: int
    sp: int
    path: int  # tells apart the ways to get here


def corpus_folder(name: str) -> Path:
    if not re.fullmatch(r"\w[\w+.-]*", name):
        raise RigError(f"{name!r} cannot name a corpus")
    return rig_cache() / "truth" / name


def build_musl_workload(arch: str, root: Path) -> None:
    """Debian links none of its programs with musl, so one is built from its musl-dev."""
    (libraries,) = root.glob("usr/lib/*-linux-musl*")
    call(f"{TRIPLES[arch]}-gcc", "-O2", "-s", "-D_GNU_SOURCE", "-static", "-nostdinc", "-nostdlib",
         "-isystem", root / "usr/include" / libraries.name, "-o", f"{root}{MUSL_WORKLOAD}",
         libraries / "crt1.o", libraries / "crti.o", Path(__file__).with_name("workload.c"),
         "-Wl,--start-group", libraries / "libc.a", "-lgcc", "-Wl,--end-group",
         libraries / "crtn.o")


def make_sysroot(recipe: Recipe, root: Path) -> None:
    with tempfile.TemporaryDirectory() as work:
        populate(root, Path(work), private_apt(recipe.arch, Path(work)), recipe.packages)
    if recipe.command[0] == MUSL_WORKLOAD:
        build_musl_workload(recipe.arch, root)
    for path in root.rglob("*") if recipe.drop_tables else ():
        if path.is_file() and not path.is_symlink() and not re.match(r"libc\.|ld-", path.name):
            elf.drop_tables(path)


def finish_call(guest: Guest, made: Call) -> None:
    guest.run_to(made.back)
    while guest.sp < made.sp:  # in a deeper call of the same function
        guest.resume(b"s")
        guest.run_to(made.back)


def new_instructions(guest: Guest, limit: int) -> Iterator[list[int]]:
    """Yield the true stack at each instruction's first run, up to any longjmp or exception.

    A call path that was already stepped through twice runs at full speed.
    """
    guest.run_to(guest.auxv[AT_ENTRY] & ~1)
    stack: list[Call] = []
    seen: set[int] = set()
    paths: Counter[int] = Counter()
    for _ in range(limit):
        sp = guest.sp
        if back := guest.step():
            stack.append(Call(back, sp, hash((stack[-1].path if stack else 0, back, guest.pc))))
            paths[stack[-1].path] += 1
            if paths[stack[-1].path] > 2:
                finish_call(guest, stack[-1])
        if stack and (guest.pc, guest.sp) == (stack[-1].back, stack[-1].sp):
            stack.pop()
        if stack and guest.sp > stack[-1].sp:
            return
        if len(stack) >= STARTUP_FRAMES and guest.pc not in seen and not guest.in_kernel():
            seen.add(guest.pc)
            yield [guest.pc] + [made.back for made in reversed(stack)]


def record(name: str, recipe: Recipe, samples: int = 500, steps: int = 200_000) -> str:
    """Make a corpus, in place of any of that name; return a line that describes it."""
    corpus = corpus_folder(name)
    shutil.rmtree(corpus, ignore_errors=True)
    root = corpus / "sysroot"
    root.mkdir(parents=True)
    make_sysroot(recipe, root)
    stacks, draw, count = {}, random.Random(1), 0
    with tempfile.TemporaryDirectory() as scratch, \
            Guest(ARCHES[recipe.arch], root, recipe.command, Path(scratch)) as guest:
        try:
            for count, stack in enumerate(new_instructions(guest, steps), 1):
                slot = count - 1 if count <= samples else draw.randrange(count)
                if slot < samples:
                    stacks[f"{slot:05}.core"] = stack
                    (corpus / f"{slot:05}.core").write_bytes(corefile.dump(guest))
        except (Ended, ConnectionError):
            pass
    if not stacks:
        raise RigError(f"{recipe.command[0]} ended before it reached main")
    (corpus / "truth.json").write_text(json.dumps({"program": recipe.command[0], "stacks": stacks}))
    return f"{name}: {len(stacks)} stops out of {count} distinct instructions, in {corpus}"
