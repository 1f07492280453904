"""Lines, inlined frames, names and location specs, against llvm-symbolizer and GDB."""
import os
import random
import re
import struct
import subprocess

import pytest

from rig import dwarf, elf, programs

GCC, GXX = "gcc -O2 -g", "g++ -O2 -g"
CLANG, CLANGXX = "clang -O2 -g", "clang++ -x c++ -O2 -g"
DWZ = "cp program twin && dwz -m common %s program twin"
DWP = "llvm-dwp -o program.dwp *.dwo && rm *.dwo"
APART = ("objcopy --only-keep-debug --compress-debug-sections program program.debug && "
         "objcopy --strip-all --add-gnu-debuglink=program.debug program")
# The shapes made by a command afterwards are compared with the program as it was before.
SHAPES = {
    "gcc-5": (GXX, ""), "gcc-4": (f"{GXX} -gdwarf-4", ""), "gcc-3": (f"{GCC} -gdwarf-3", ""),
    "gcc-2": (f"{GCC} -gdwarf-2", ""), "gcc-64": (f"{GCC} -gdwarf64", ""),
    "clang-5": (CLANGXX, ""), "clang-4": (f"{CLANG} -gdwarf-4", ""),
    "gcc-lto": (f"{GXX} -flto", ""), "clang-lto": (f"{CLANG} -flto -fuse-ld=gold", ""),
    "types-5": (f"{CLANGXX} -fdebug-types-section", ""),
    "types-4": (f"{GXX} -gdwarf-4 -fdebug-types-section", ""),
    "discarded": (f"{GCC} -ffunction-sections -Wl,--gc-sections", ""),
    "arm": (f"arm-linux-gnueabihf-{GCC}", ""), "aarch64": (f"aarch64-linux-gnu-{GCC}", ""),
    "dwz": (GXX, DWZ % "-M common"), "dwz-5": (GXX, DWZ % "-5 -M common"), "apart": (GXX, APART),
    "zlib-gnu": (GXX, "objcopy --compress-debug-sections=zlib-gnu program"),
    "zstd": (GXX, "objcopy --compress-debug-sections=zstd program"),
}
# Splitting changes no code, and llvm-symbolizer cannot read all of these.
SPLIT = {
    "gcc-dwo-5": (GXX, ""), "gcc-dwo-4": (f"{GXX} -gdwarf-4", ""), "clang-dwo-5": (CLANGXX, ""),
    "gcc-dwo-types-5": (f"{GXX} -fdebug-types-section", ""),
    "gcc-dwo-types-4": (f"{GXX} -gdwarf-4 -fdebug-types-section", ""),
    "gcc-dwp-4": (f"{GXX} -gdwarf-4", DWP), "clang-dwp-5": (CLANGXX, DWP),
    "zlib-dwp": (CLANGXX, f"{DWP} && llvm-objcopy --compress-debug-sections program.dwp"),
}


def build_shape(shape):
    """The program, its compiler command, and a program with the same code and plain DWARF."""
    command, after = {**SHAPES, **SPLIT}[shape]
    return (dwarf.build(command + " -gsplit-dwarf" * (shape in SPLIT), after), command,
            dwarf.build(command))


def short(function):
    """As DW_AT_name has it."""
    return re.sub(r"^.*::(?=[^:]*$)", "", function)


def check_places(program, reference, addresses):
    output = subprocess.run(["llvm-symbolizer", "--functions=short", "--obj", reference],
                            input="\n".join(map(hex, addresses)), capture_output=True, text=True)
    theirs = [re.findall(r"(.*)\n(.*):(\d+):\d+", block) for block in output.stdout.split("\n\n")]
    ours = dwarf.ask(program, [f"at {address}" for address in addresses])
    compared = []
    for address, got, expected in zip(addresses, ours, theirs):
        if expected[0][0] == "??" or expected[0][1].endswith(".S"):  # the names are symbols'
            continue
        expected = [(name, os.path.basename(path) if line != "0" else "??", line)
                    for name, path, line in expected]
        got = [(short(name), os.path.basename(path), line) for name, path, line in got]
        assert got == expected, hex(address)
        compared.append(got)
    return compared


@pytest.mark.parametrize("shape", [*SHAPES, *SPLIT])
def test_every_address_has_its_line_and_inlined_frames(shape):
    program, _, reference = build_shape(shape)
    addresses = dwarf.text_range(reference)[::2 if shape == "arm" else 1]
    compared = check_places(program, reference, addresses)
    assert ["twice", "bump"] in [[name for name, _, _ in frames[:2]] for frames in compared]


@pytest.mark.parametrize("program", ["/usr/bin/python3.11", "/lib/x86_64-linux-gnu/libc.so.6"])
def test_debian_programs(program):
    addresses = random.Random(1).sample(dwarf.text_range(program), 3000)
    assert len(check_places(program, program, addresses)) > 1500


FUNCTION, VARIABLE, TYPEDEF, STRUCT, ENUMERATOR = "0x2e", "0x34", "0x16", "0x13", "0x28"


@pytest.mark.parametrize("shape", [*SHAPES, *SPLIT])
def test_names(shape):
    program, command, _ = build_shape(shape)
    plus = "++" in command
    wanted = {
        "other_work": [(FUNCTION, "other_work")], "helper": [(FUNCTION, "helper")] * 2,
        "shared_tally": [(VARIABLE, "shared_tally")], "level": [(VARIABLE, "level")] * 2,
        "sink": [(VARIABLE, "sink")], "inner": [], "elper": [], "count": [],
    }
    some = {"tally_t": (TYPEDEF, "tally_t"), "tally": (STRUCT, "tally")}
    if plus:
        wanted.update({
            "outer::Shape::made": [(VARIABLE, "outer::Shape::made")], "made": [], "LEFT": [],
            "outer :: hidden": [(VARIABLE, "outer::(anonymous namespace)::hidden")],
        })
        some.update({"outer::Box< int >": (STRUCT, "outer::Box<int>"),
                     "tally::ANGRY": (ENUMERATOR, "tally::ANGRY"),
                     "outer::Shape::Side::LEFT": (ENUMERATOR, "outer::Shape::Side::LEFT")})
    else:
        some["ANGRY"] = (ENUMERATOR, "ANGRY")
    if shape == "discarded":
        wanted["never_called"] = []
    *answers, listed = dwarf.ask(program, [*(f"find {name}" for name in [*wanted, *some]), "names"])
    answers = dict(zip([*wanted, *some], answers))
    assert {name: answers[name] for name in wanted} == wanted
    assert {name: set(answers[name]) for name in some} == {name: {some[name]} for name in some}
    assert {(name,) for found in answers.values() for _, name in found} <= set(listed)
    prefixes = ["oth", "shared_t", "outer::", "outer::Shape::s", "outer::Sh", "outer::Box<in", "t"]
    for prefix, rows in zip(prefixes, dwarf.ask(program, [f"names {text}" for text in prefixes])):
        assert sorted(rows) == sorted(row for row in listed if row[0].startswith(prefix)), prefix


def line(source, marker):
    return f"{source}:{programs.line_of(source, marker)}"


SPECS = [
    "main", "helper", "twice", "bump", "other_work", "dwarf_other.c:helper", "'helper'",
    line("dwarf_shared.h", "in twice"), line("dwarf_main.c", "no code here"),
    line("dwarf_main.c", "int inner"), line("dwarf_main.c", "int main("),
    line("dwarf_other.c", "while (total"), f"programs/{line('dwarf_other.c', 'return total')}",
    str(programs.line_of("dwarf_main.c", "return other_work")),
    "missing", "missing.c:3", "ther.c:3", "dwarf_main.c:999", "999", "dwarf_main.c:other_work",
]
CPLUSPLUS_SPECS = [
    "scale", "Shape::scale", "outer::Shape::scale(int) const", "scale(double) const",
    "outer::scale", "Shape::Shape", "Shape::operator<", "operator<<",
    "Box<int>::open", "outer::Box<char>::open",
]


def gdb_locations(program, specs):
    """For each spec, its (address, line) pairs or its error message."""
    commands = [word for spec in specs for command in ("delete", f"break {spec}", "info break",
                                                       r"echo ---\n") for word in ("-ex", command)]
    output = subprocess.run(["gdb-multiarch", "-nx", "-batch", *commands, program], text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout
    for block in output.split("---\n")[:-1]:
        rows = re.findall(r"^\d.* y +(0x\w+) .*:(\d+)$", block, re.M)
        yield sorted((int(address, 16), line) for address, line in rows) or block.splitlines()[0]


@pytest.mark.parametrize("command", [
    "g++ -O0 -g", GXX, "clang++ -x c++ -O0 -g", CLANG, f"{GXX} -flto",
    "arm-linux-gnueabihf-gcc -O0 -g", "aarch64-linux-gnu-gcc -O0 -g"])
def test_breakpoints_go_where_gdb_puts_them(command):
    program = dwarf.build(command)
    specs = SPECS + CPLUSPLUS_SPECS * ("++" in command)
    if "-flto" in command:  # GDB then takes FILE:FUNCTION for the function of any file
        specs = [spec for spec in specs if not re.search(r"\.c:\D", spec)]
    ours = [rows[0][0] if len(rows[0]) == 1 else [(int(row[0], 16), row[3]) for row in rows]
            for rows in dwarf.ask(program, [f"break {spec}" for spec in specs])]
    theirs = list(gdb_locations(program, specs))
    assert len(theirs) == len(specs)
    assert not [row for row in zip(specs, ours, theirs) if row[1] != row[2]]


def link_mixed(folder, main_command, other_command):
    main, other = dwarf.SOURCES
    subprocess.run([*main_command.split(), "-c", main, "-o", "main.o"], cwd=folder, check=True)
    subprocess.run([*other_command.split(), "main.o", other, "-o", "program"], cwd=folder,
                   check=True)
    return folder / "program"


def test_unoptimized_code_keeps_its_prologue_when_dwz_shares_abbreviations(tmp_path):
    program = link_mixed(tmp_path, "gcc -O0 -g", GCC)
    questions = ["break main", "break other_work"]
    before = dwarf.ask(program, questions)
    subprocess.run(["dwz", program], check=True)
    assert dwarf.ask(program, questions) == before


@pytest.mark.parametrize("version, after", [
    (5, "true"), (5, "objcopy --compress-debug-sections program"),
    (4, "dwz program && objcopy --compress-debug-sections program")])
def test_a_unit_that_only_its_root_describes(tmp_path, version, after):
    """Neither .debug_aranges nor .comment shows that Clang had a part in this program."""
    program = link_mixed(tmp_path, f"{CLANG} -gdwarf-{version} -fno-ident", GCC)
    subprocess.run(after, shell=True, cwd=tmp_path, check=True)
    compared = check_places(program, program, dwarf.text_range(program))
    assert "main" in {frames[-1][0] for frames in compared}


def rare_forms(flags=""):
    return programs.build("dwarf_rare_forms.S", flags=flags)


@pytest.mark.parametrize("file, line, function", [
    ("pointed.c", 11, "by_index"), ("indexed.c", 12, "by_offset"),
    ("defined.c", 21, "by_line_string")])
def test_every_way_to_name_a_source_file(file, line, function):
    for question in (f"break {file}:{line}", f"break {function}"):
        (location,), = dwarf.ask(rare_forms(), [question])
        assert location[1:4] == (function, file, str(line))


@pytest.mark.parametrize("name", ["by_index", "by_offset", "by_line_string", "by_any_form"])
def test_every_way_to_store_a_name(name):
    assert len(dwarf.ask(rare_forms(), [f"find {name}"])[0]) == 1


def test_units_after_one_of_a_vendors_kind_are_read():
    assert len(dwarf.ask(rare_forms("-DVENDORS_UNIT"), ["find by_index"])[0]) == 1


def test_a_dwo_file_with_more_sections_than_its_header_can_count(tmp_path):
    subprocess.run(["gcc", "-g", "-gsplit-dwarf", *dwarf.SOURCES, "-o", "program"], cwd=tmp_path,
                   check=True)
    for file in tmp_path.glob("*.dwo"):
        elf.extend_section_count(file)
    assert len(dwarf.ask(tmp_path / "program", ["find shared_tally"])[0]) >= 1


def test_list_finds_lines_without_code():
    answers = dwarf.ask(dwarf.build(GCC), [
        "list dwarf_shared.h:1", "list twice", "list shared_tally", "list tally_t", "list helper"])
    found = [[f"{os.path.basename(row[2])}:{row[3]}" for row in rows] for rows in answers]
    assert found[:4] == [["dwarf_shared.h:1"], [line("dwarf_shared.h", "int twice")],
                         [line("dwarf_other.c", "tally_t shared_tally")],
                         [line("dwarf_shared.h", "} tally_t")]]
    assert sorted(place.split(":")[0] for place in found[4]) == ["dwarf_main.c", "dwarf_other.c"]


def test_functions_are_found_without_dwarf():
    program = dwarf.build("g++ -O0 -g", "strip --strip-debug program")
    answers = dwarf.ask(program, ["break Shape::scale", "break scale(int) const", "break helper",
                                  "break abort", "break dwarf_main.c:3"])
    assert [[row[1] for row in rows] for rows in answers[:4]] == [
        ["outer::Shape::scale"] * 2, ["outer::Shape::scale"], ["helper"] * 2, ["abort@plt"]]
    assert answers[4] == [('No symbol table is loaded.  Use the "file" command.',)]


def test_a_dwo_file_from_another_build_is_not_used(tmp_path):
    for flags in ("-O2 -o program", "-O0 -Dshared_tally=renamed -o rebuilt -dumpdir program-"):
        subprocess.run(["gcc", "-g", "-gsplit-dwarf", *dwarf.SOURCES, *flags.split()],
                       cwd=tmp_path, check=True)
    renamed, (location,) = dwarf.ask(tmp_path / "program", ["find renamed", "break other_work"],
                                     warnings=r"Could not find a matching .*\.dwo.*\n")
    assert renamed == [] and location[2].endswith("dwarf_other.c")


def test_a_missing_dwz_file_is_named_and_lines_survive():
    program = dwarf.build(GXX, DWZ % "-M common" + " && rm common")
    spec = line("dwarf_other.c", "while (total")
    assert [rows[0][3] for rows in dwarf.ask(program, [f"break {spec}"],
                                             warnings="Could not find common, .*\n")] == \
        [spec.split(":")[1]]


def with_sections(folder, **sections):
    for name, contents in sections.items():
        (folder / name).write_bytes(contents)
    subprocess.run(["objcopy", *(f"--update-section=.debug_{name}={name}" for name in sections),
                    dwarf.build(GCC), "program"], cwd=folder, check=True)
    return folder / "program"


def unit(entries, abbreviations=0):
    return struct.pack("<IHIB", 7 + len(entries), 4, abbreviations, 8) + entries


HUGE = b"\xff" * 9 + b"\x01"
ROOT = b"\x01\x11\x01\0\0"
# The abbreviation of the children of a root, and the children.
HOSTILE = {
    "nested without end": (b"\x39\x01\0\0", b"\x02" * 2000),
    "indirect without end": (b"\x34\0\x03\x16\0\0", b"\x02" + b"\x16" * 1_000_000),
    "a block that wraps around": (b"\x34\0\x02\x09\0\0", b"\x02\xf5" + HUGE[1:]),
    "an expression that wraps around": (b"\x34\0\x02\x18\0\0", b"\x02\xf5" + HUGE[1:]),
    "a long block": (b"\x34\0\x02\x04\0\0", b"\x02\xff\xff\xff\x7f"),
    "its own sibling": (b"\x39\x01\x01\x13\0\0", b"\x02\x0c\0\0\0" * 9 + bytes(10)),
    "a distant sibling": (b"\x39\x01\x01\x15\0\0", (b"\x02" + HUGE) * 9 + bytes(10)),
    "its own origin": (b"\x34\0\x47\x13\0\0", b"\x02\x0c\0\0\0"),
    "a string without end": (b"\x34\0\x03\x08\0\0", b"\x02" + b"x" * 99),
    "an indirect constant": (b"\x34\0\x1c\x16\0\0", b"\x02\x21" * 9),
}


@pytest.mark.parametrize("kind", HOSTILE)
def test_hostile_entries_define_nothing(tmp_path, kind):
    abbreviation, children = HOSTILE[kind]
    program = with_sections(tmp_path, info=unit(b"\x01" + children),
                            abbrev=ROOT + b"\x02" + abbreviation + b"\0")
    names, (location,) = dwarf.ask(program, ["names", "break main"])
    assert not names and location[1] == "main"


def test_units_whose_abbreviations_overlap(tmp_path):
    """Reading each one's table to its end would take many minutes."""
    count = 50_000
    program = with_sections(tmp_path, abbrev=ROOT * 10 * count + b"\0", info=b"".join(
        unit(b"\x01\0", len(ROOT) * number) for number in range(count)))
    assert dwarf.ask(program, ["find main"]) == [[]]
