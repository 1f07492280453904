"""Seeded mutations of real cores and programs give no crash, no hang and no sanitizer report."""
import json
import random
import re
import shutil
import struct

import pytest

from rig import cairn, elf, minidump, programs, workspace

PAGE = 4096
AT_ONCE = 100
BUILDS = {"gcc": ("gcc", "-g -O2"), "clang": ("clang", "-g -O1"),
          "dwarf4": ("gcc", "-gdwarf-4 -gz -O0 -funwind-tables")}
COMMANDS = ["bt full 12", "info frame", "info sharedlibrary", "x/3i $pc", "info line write_null",
            "ptype check_balance", "print constant", "info symbol $pc", "print $_siginfo"]


class Original:
    """A file as its pages that are not blank, and the parts of it that are worth damaging."""

    def __init__(self, data, parts):
        self.size, self.parts = len(data), [(start, size) for start, size in parts if size > 0]
        self.pages = {at: data[at:at + PAGE] for at in range(0, len(data), PAGE)
                      if data[at:at + PAGE].strip(b"\0")}

    def write(self, path, chance=None):
        with open(path, "w+b") as file:
            for at, page in self.pages.items():
                file.seek(at)
                file.write(page)
            file.truncate(self.size)
            if chance:
                self.damage(file, chance)

    def damage(self, file, chance):
        start, size = chance.choice(self.parts)
        for _ in range(chance.choice([1, 2, 8, 32])):
            if chance.random() < 0.2:
                start, size = chance.choice(self.parts)
            width = chance.choice([1, 1, 2, 4, 8])
            file.seek(start + chance.randrange(size) & -width)
            file.write(chance.choice([chance.randbytes(width), bytes(width), b"\xff" * width,
                                      bytes([chance.randrange(32)]), b"\x80"]))
        if chance.random() < 0.03:
            file.truncate(chance.randrange(self.size))


def program_parts(program):
    listing = elf.output("readelf", "-hSW", program)
    table = int(re.search(r"Start of section headers: *(\d+)", listing)[1])
    sections = re.findall(r"\] (\.\S+) +(?!NOBITS)\S+ +\w+ (\w+) (\w+)", listing)
    parts = {name: (int(start, 16), int(size, 16)) for name, start, size in sections}
    return [(0, 700), (table, program.stat().st_size - table), *parts.values(),
            *[part for name, part in parts.items() if name.startswith(".debug")] * 2]


def core_parts(data):
    """Its headers, its notes, the top of the stack, and the start of each segment."""
    registers = minidump.first_registers(data)
    sp = registers[{62: 19, 40: 13, 183: 31}[struct.unpack_from("<H", data, 18)[0]]]
    parts = []
    for kind, address, held, at in minidump.core_segments(data):
        parts.append((at, min(len(held), 1024)))
        if kind == elf.PT_NOTE:
            parts += [(0, at), (at, 400), (at, len(held))] * 4
        elif address <= sp < address + len(held):
            parts += [(at + sp - address, min(8192, address + len(held) - sp))] * 8
    return parts


def originals(arch, build):
    """A core and its program, which is no longer where it ran."""
    compiler, flags = BUILDS[build]
    built = programs.build("triage_crashes.c", arch, f"{flags} -Wl,--build-id", compiler)
    home = workspace.once(("moved", built), lambda folder: shutil.copy(built, folder))
    # On ARM, Clang's handler calls abort() without saving its return address.
    how = "null" if (arch, compiler) == ("arm", "clang") else "handled"
    data = programs.crash(home / built.name, how, "2", arch=arch).read_bytes()
    (home / built.name).unlink(missing_ok=True)
    return Original(data, core_parts(data)), Original(built.read_bytes(), program_parts(built))


def survive(core, program, folder, seeds):
    """Each seed damages the core, the program or both. Return how many traces reach main."""
    cases, commands = [folder / str(seed) for seed in seeds], []
    for seed, case in zip(seeds, cases):
        case.mkdir(parents=True)
        chance = random.Random(seed)
        core.write(case / "core", chance if seed % 5 < 3 else None)
        program.write(case / "triage_crashes", chance if seed % 5 > 1 else None)
        commands += ["core-file", f"file {case}/triage_crashes", f"core-file {case}/core"]
        commands += COMMANDS
    cairn.batch(commands, "-iex", "set debug-file-directory /nowhere", status=None,
                errors="replace")

    rows = [json.loads(line) for line in cairn.run(
        "triage", "--json", "--jobs=1", "--timeout=60", "--debug-file-directory=/nowhere",
        *[case / "core" for case in cases], status=None).stdout.splitlines()]
    assert len(rows) == len(cases)
    assert not [row for row in rows if re.search("it died|Gave up", row.get("error", ""))]
    cairn.run("symbolize", "--symbols", folder,
              input="".join(f"{json.dumps(row)}\n" for row in rows))
    shutil.rmtree(folder)
    return sum("frames" in row and "main" in cairn.functions(row) for row in rows)


def check(arch, build, folder, count):
    core, program = originals(arch, build)
    whole = sum(survive(core, program, folder / "cases", range(first, min(first + AT_ONCE, count)))
                for first in range(0, count, AT_ONCE))
    # The damage is felt, and yet most cases get past the first check of their headers.
    assert count // 4 < whole < count


def test_a_few_mutations(arch, tmp_path):
    check(arch, "gcc", tmp_path, 50)


@pytest.mark.slow
@pytest.mark.parametrize("build", BUILDS)
def test_ten_thousand_mutations(arch, build, tmp_path):
    check(arch, build, tmp_path, 1112)  # for each of nine builds
