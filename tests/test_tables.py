"""Check the readers of unwind tables against readelf's decoding of real files."""
import random
import re
import struct
import subprocess

import pytest

from accuracy import elf
from rig import programs, workspace
from rig.minidump import library

TOOL = workspace.BUILD / "obj/tests/tools/tables/run"


def output_of(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


def ask(table, file, addresses):
    lines = output_of(TOOL, table, file, input="".join(f"{at:x}\n" for at in addresses))
    assert len(lines.splitlines()) == len(addresses)
    return lines.splitlines()


def rows(table, file, addresses):
    return [dict(rule.split("=") for rule in line.split(";"))
            for line in ask(table, file, addresses)]


def plus(base, offset):
    return f"{base}{offset:+}" if offset else base


def readelf_cfi(file):
    """By address: the CFA, and the registers that are saved relative to it."""
    expected = {}
    text = output_of("readelf", "--debug-dump=frames-interp,no-follow-links", file)
    for end, names, body in re.findall(r" FDE .*\.\.(\w+)\n +LOC +(.*)\n((?:.+\n)+)", text):
        for line in body.splitlines():
            address, cfa, *rules = re.sub(r" \(\w+\)", "", line).split()
            row = {name: f"at cfa{rule[1:]}".removesuffix("+0")
                   for name, rule in zip(names.split()[1:], rules) if rule[0] == "c"}
            if int(address, 16) < int(end, 16):
                expected[int(address, 16)] = row | {"cfa": cfa.removesuffix("+0")}
    return expected


def in_readelf_terms(row, arch):
    kept = {}
    for name, rule in row.items():
        if name == "cfa" and rule == "a DWARF expression":
            kept[name] = "exp"
        elif name == "cfa":
            kept[name] = rule.replace("sp", "r13") if arch == "arm" else rule
        elif name[0] == "d" and arch == "arm":  # described as two single-precision registers
            first, offset = 64 + 2 * int(name[1:]), int(rule.removeprefix("at cfa"))
            kept |= {f"r{first}": rule, f"r{first + 1}": plus("at cfa", offset + 4)}
        elif name == "problem" or rule.startswith("at cfa"):
            kept[name] = rule
    return kept


def check_cfi(arch, file, at_least, reference=None):
    expected = readelf_cfi(reference or file)
    assert len(expected) >= at_least
    for (address, wanted), row in zip(expected.items(), rows("cfi", file, expected)):
        assert in_readelf_terms(row, arch) == wanted, hex(address)


@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_eh_frame_of_the_c_library(arch):
    check_cfi(arch, library(arch, "libc.so.6"), 10000)


def idioms(arch, flags, compiler="gcc"):
    return programs.build("oracle_idioms.c", arch, f"-O2 {flags}", compiler)


@pytest.mark.parametrize("arch, flags, compiler", [
    ("arm", "-g", "gcc"),
    ("x86_64", "-g -gdwarf64 -fno-asynchronous-unwind-tables -fno-dwarf2-cfi-asm", "gcc"),
    ("x86_64", "-g -fno-asynchronous-unwind-tables", "clang"),
    ("aarch64", "-mbranch-protection=pac-ret+b-key -Wl,--no-eh-frame-hdr", "gcc"),
])
def test_debug_frame_and_eh_frame_without_an_index(arch, flags, compiler):
    check_cfi(arch, idioms(arch, flags, compiler), 50)


def test_instructions_that_sign_the_return_address_change_no_rule(tmp_path):
    source = tmp_path / "signing.s"
    source.write_text(""".globl main
        main: .cfi_startproc
        .cfi_escape 0x2d, 0x2c, 0x2b, 2, 0x7c
        .cfi_def_cfa_offset 32
        ret
        .cfi_endproc\n""")
    program = programs.build(source, "aarch64")
    main = int(re.search(r"(\w+) T main", output_of("nm", program))[1], 16)
    assert rows("cfi", program, [main])[0]["cfa"] == "sp+32"


@pytest.mark.parametrize("search_table", [True, False])
def test_without_section_headers(tmp_path, search_table):
    original = library("x86_64", "libgcc_s.so.1")
    image = bytearray(original.read_bytes())
    struct.pack_into("<Q", image, 40, 0)
    struct.pack_into("<HH", image, 60, 0, 0)
    if not search_table:
        (header,) = [each for each in elf.segments(image) if each.kind == elf.PT_GNU_EH_FRAME]
        image[header.address + 2:header.address + 4] = b"\xff\xff"
    (tmp_path / "bare").write_bytes(image)
    check_cfi("x86_64", tmp_path / "bare", 100, reference=original)


def simulate(listing):
    """The row that readelf's listing of an entry's opcodes describes."""
    base, offset, saved = "sp", 0, {}
    for sign, amount, source, popped in re.findall(
            r"vsp = vsp (.) (\d+)|vsp = (r\d+)|pop \{(.*)\}", listing):
        if amount:
            offset += int(sign + amount)
        elif source:
            base, offset = source, 0
        elif popped[0] == "D":
            numbers = [int(number) for number in re.findall(r"\d+", popped)]
            for number in range(numbers[0], numbers[-1] + 1):
                saved[f"d{number}"], offset = offset, offset + 8
        else:
            for name in popped.split(", "):
                saved[name.replace("r14", "ra")], offset = offset, offset + 4
    return {"cfa": plus(base, offset), "ra": "lr",
            **{name: plus("at cfa", at - offset) for name, at in saved.items()}}


@pytest.mark.parametrize("name", ["libc.so.6", "libstdc++.so.6"])
def test_exidx_of_real_libraries(name):
    file = library("arm", name)
    listed = re.findall(r"^0x(\w+).*?: (.*\n(?:.+\n)*)", output_of("readelf", "-u", file), re.M)
    entries = {int(address, 16): listing for address, listing in listed[:-1]}
    assert len(entries) > 500
    for (address, listing), row in zip(entries.items(), rows("exidx", file, entries)):
        if "cantunwind" in listing:
            assert "cannot unwind" in row["problem"]
        elif "r13" in listing:  # a signal frame, or a switch of context
            assert row["cfa"].startswith("at ")
        elif "Personality routine" in listing and "0x" not in listing.split("\n", 2)[2]:
            assert "ra" in row  # readelf needs the routine's symbol to go on
        else:
            assert row == simulate(listing), hex(address)


def test_landing_pads_are_those_in_the_assembly(arch, tmp_path):
    compiler, source = programs.tool(arch, "g++"), tmp_path / "pads.s"
    output_of(compiler, "-O1", "-S", "-o", source, programs.SOURCES / "landing_pads.cc")
    output_of(compiler, "-Wa,-L", "-Wl,--discard-none", "-o", tmp_path / "pads", source)
    labels = {name: int(address, 16) & ~(arch == "arm") for address, name in re.findall(
        r": (\w+) .* (\S+)$", output_of("readelf", "-sW", tmp_path / "pads"), re.M)[1:]
        if re.fullmatch("[0-9a-f]+", address)}
    function = re.search(r"^guarded:.*?\.size\s+guarded", source.read_text(), re.S | re.M)[0]
    sites = re.findall(r"uleb128 (\.LEHE\d+)-(\.LEHB\d+)\s+\.uleb128 (\.L\d+)-", function)
    assert len(sites) >= 2
    assert ask("pads", tmp_path / "pads", [labels["guarded"] + 4])[0].split() == [
        f"{labels[start]:x}-{labels[end]:x}:{labels[pad]:x}" for end, start, pad in sites]


def arm_labels(program):
    return {name: int(address, 16)
            for address, name in re.findall(r"(\w+) . (\S+)", output_of("nm", program))}


@pytest.mark.parametrize("personality, size", [(0, "short"), (1, "short"), (2, "word")])
def test_landing_pads_in_arms_own_descriptors(personality, size):
    program = programs.build("exidx_descriptors.S", "arm",
                             f"-nostdlib -static -DPERSONALITY={personality} -DSCOPE=.{size}")
    at = arm_labels(program)
    start = at["_start"]
    assert ask("pads", program, [start])[0].split() == [
        f"{start + 4:x}-{start + 8:x}:{at['cleans']:x}",
        f"{start + 4:x}-{start + 12:x}:{at['catches']:x}",
        f"{start:x}-{start + 16:x}:{at['objects']:x}"]


def test_an_entry_within_the_index_has_no_further_words():
    program = programs.build("exidx_descriptors.S", "arm",
                             "-nostdlib -static -DPERSONALITY=0 -DSCOPE=.short")
    assert rows("exidx", program, [arm_labels(program)["overlong"]]) == [
        {"problem": "the entry is damaged"}]


@pytest.mark.parametrize("arch, table", [("aarch64", "cfi"), ("arm", "exidx")])
def test_damaged_tables_give_rows_or_reasons(tmp_path, arch, table):
    original, draw = library(arch, "libgcc_s.so.1"), random.Random(1)
    spans = re.findall(r"\.(?:eh_frame|ARM\.ex)\S* +\S+ +\w+ (\w+) (\w+)",
                       output_of("readelf", "-SW", original))
    problems = set()
    for _ in range(12):
        image = bytearray(original.read_bytes())
        for start, size in spans:
            for _ in range(int(size, 16) // 40 + 1):
                image[int(start, 16) + draw.randrange(int(size, 16))] = draw.randrange(256)
        (tmp_path / "damaged").write_bytes(image)
        addresses = range(0, len(image), 128)
        problems |= {row.get("problem") for row in rows(table, tmp_path / "damaged", addresses)}
        ask("pads", tmp_path / "damaged", addresses)
    assert None in problems and "the entry is damaged" in problems
