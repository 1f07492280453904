"""The unwind rules that dump-syms derives from code, beside the compiler's own tables."""
import re

import pytest

from rig import cairn, elf, programs
from rig.minidump import library


def rules_by_address(file):
    """The rules for the frame's address and the return address at each byte of code."""
    found = {}
    text = cairn.run("dump-syms", "--debug-file-directory=/nowhere", file).stdout
    for record in text.split("STACK CFI INIT ")[1:]:
        start, size, rest = record.split(" ", 2)
        lines = [line.split(" ", 1) for line in f"{start} {rest}".split("\nSTACK CFI ")]
        starts = [int(address, 16) for address, _ in lines] + [int(start, 16) + int(size, 16)]
        rules = {}
        for (_, changes), low, high in zip(lines, starts, starts[1:]):
            rules |= re.findall(r"(\S+): (.*?)(?= \S+:|$)", changes.strip())
            found |= dict.fromkeys(range(low, high), (rules[".cfa"], rules[".ra"]))
    return found


def compare(file, arch, folder):
    """Return the share of described code that keeps a rule, and the rules that contradict it."""
    bare = folder / "bare"
    elf.output(programs.tool(arch, "objcopy"), "--strip-all", "-R.eh_frame*", "-R.ARM.ex*", file,
               bare)
    true, derived = rules_by_address(file), rules_by_address(bare)
    both = [(address, true[address], rule) for address, rule in derived.items() if address in true]
    # Rules that start from different registers, or of which only one loads, may both hold.
    wrong = [(hex(address), expected, rule) for address, expected, rule in both
             if expected[0].split()[0] == rule[0].split()[0] and expected[1] != ".undef"
             and (expected[0] != rule[0]
                  or (expected[1] != rule[1] and expected[1][-1] == rule[1][-1]))]
    return len(both) / len(true), wrong


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
def test_rules_from_code_agree_with_the_compilers(arch, flags, tmp_path):
    program = programs.build("oracle_idioms.c", arch, f"-g {flags}")
    covered, wrong = compare(program, arch, tmp_path)
    assert covered > 0.85 and not wrong


def test_an_empty_call_frame_entry_is_trusted_only_without_a_frame(tmp_path):
    bodies = {"leaf": "xor %eax, %eax; ret", "pusher": "push %rax; pop %rax; ret",
              "runs_on": "xor %eax, %eax", "main": "xor %eax, %eax; ret"}
    source = tmp_path / "empty_entries.s"
    source.write_text("".join(
        f".p2align 4; .globl {name}; .type {name}, @function\n"
        f"{name}: .cfi_startproc; {body}; .cfi_endproc\n" for name, body in bodies.items()))
    program = programs.build(source, flags="-z noexecstack")
    at = {line.split()[2]: int(line.split()[0], 16)
          for line in elf.output("nm", "--defined-only", program).splitlines()}
    rules = rules_by_address(program)
    assert rules[at["leaf"] + 2][0] == "$rsp 8 +"
    assert [rules[at["pusher"] + i][0] for i in range(3)] == ["$rsp 8 +", "$rsp 16 +", "$rsp 8 +"]
    assert rules[at["runs_on"] + 2][0] == "$rsp 8 +"  # the padding, which is executed


def test_the_lazy_binders_of_aarch64_get_right_rules_or_none():
    """The PLT has pushed 16 bytes for them, which glibc's own tables leave out."""
    loader = library("aarch64", "ld-linux-aarch64.so.1")
    code = elf.output(programs.tool("aarch64", "objdump"), "-d", loader)
    save, restore, leave = (
        int(re.search(rf"(\w+):\t\w+ \t{text}\n", code)[1], 16)
        for text in (r"stp\tx8, x9, \[sp, #-208\]!", r"ldp\tx17, x30, \[sp\], #16", r"br\tx30"))
    rules = rules_by_address(loader)
    assert rules[save] == rules[restore] == ("sp 16 +", ".cfa -8 + ^")
    assert rules[save + 4] == ("sp 224 +", ".cfa -8 + ^")
    assert not rules.keys() & range(restore + 4, leave + 4)  # the one for profiling follows


def test_plt_stubs_have_rules(arch):
    program = programs.build("oracle_idioms.c", arch, "-g -O2")
    stubs = re.findall(r"^(\w+) <\w+@plt>:$",
                       elf.output(programs.tool(arch, "objdump"), "-d", program), re.M)
    rules = rules_by_address(program)
    at_entry = {"x86_64": ("$rsp 8 +", ".cfa -8 + ^"), "arm": ("sp 0 +", "lr"),
                "aarch64": ("sp 0 +", "x30")}
    assert {rules.get(int(stub, 16)) for stub in stubs} == {at_entry[arch]}


@pytest.mark.slow
def test_rules_from_the_code_of_a_large_library(arch, tmp_path):
    name = "libasan.so" if arch == "arm" else "libc.so.6"  # ARM's libc has no CFI to compare with
    covered, wrong = compare(library(arch, name), arch, tmp_path)
    assert covered > 0.85 and not wrong
