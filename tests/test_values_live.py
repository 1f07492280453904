"""Changing a live program's variables and calling its functions, on every calling convention."""
import re

import pytest

from rig import answers, programs, stubs

CALLS = [
    ("print add(2, 3)", "5"),
    ("print add(add(1, 2.9), 'a') * 2", "200"),
    ("call touch()", ""),
    ("print touch()", "void"),
    ("print negate(5)", r"-5 '\373'"),
    ("print widen(-3, 10000000000)", "-30000000000"),
    ("print halve(5)", "2.5"),
    ("print blend(1, 2, 3, 4)", "4321"),
    ("print longest(1, 0.5)", "1.5"),
    ("print turn(2)", "-0 + 2i"),
    ("print tail(\"literal\")", '0x… "iteral"'),
    ("print tail(name)", '0x… <name+1> "one"'),
    ("print apply(add, 21)", "42"),
    ("print many(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 100)", "1155"),
    ("print many_reals(1, 1, 1, 1, 1, 1, 1, 1, 2, 3)", "3208"),
    ("print sum(2, 1, 0.5f, 2, 0.25)", "300.75"),
    ("print swap(small)", "{a = 2, b = 1}"),
    ("print grow(mixed).d", "9"),
    ("print rotate(floats)", "{x = 2, y = 3, z = 1}"),
    ("print shift(10, large)", "{items = {1, 2, 3, 4, 15}}"),
    ("print (int)strlen(\"four\")", "4"),
    ("print add(1)", "Too few arguments in function call."),
    ("print add(1, 2, 3)", "Too many arguments in function call."),
    ("print add(small, 1)", "Invalid cast."),
    ("print sizeof(touch(), add(1, 2))", "4"),
    ("print fault()", "…SIGSEGV…"),
    ("print errno", "34"),
]

ASSIGNMENTS = [
    ("print counter++", "2"),
    ("set var counter += 10", ""),
    ("set var name = \"changed\"", ""),
    ("set var name = \"far too long\"", "Too many array elements"),
    ("set var text = \"copied\"", ""),
    ("print ratio = 1 / 4.0f", "0.25"),
    ("set var numbers = {4, 5, 6}", ""),
    ("set {int}&numbers[1] = numbers[1] * 2", ""),
    ("print bits.middle = -7", "-7"),
    ("print bits.low = 13", "warning: Value does not fit in 3 bits.\n$… = 5"),
    ("print small = {8, 9}", "{a = 8, b = 9}"),
    ("print $.a = 1", "Left operand of assignment is not a modifiable lvalue."),
    ("print mixed = {-1, 4000000000u}", "{n = -1, d = 4000000000}"),
    ("print (struct large){{-1, 1u}}", "{items = {-1, 1, 0, 0, 0}}"),
    ("print (struct mixed){{1, 2}, 3}", "Braces initialize only an array or a structure."),
    ("print (unsigned const char){65}", "65 'A'"),
    ("set var small = mixed", "Invalid cast."),
    ("set var hook = &add", ""),
    ("up", "#1 …holds (kept=…21) at…"),
    ("print kept = 50", "50"),
    ("print kept", "50"),
]


@pytest.mark.parametrize("flags", ["-g -O0", "-g -O2"])
def test_calls_and_assignments(arch, flags):
    program = programs.build("calls.c", arch, flags)
    with stubs.serve(arch, program) as stub:
        answers.check([(f"target remote {stub.address}", "…"), ("break stop", "…"),
                       ("continue", "…Breakpoint 1, …"), *CALLS, *ASSIGNMENTS,
                       ("continue", "…exited normally…")], program, arch=arch)
        stub.wait_for_output("100 13 changed copied 0.25 10 5 -7 3 5\n")


def test_registers_are_assigned(arch):
    program = programs.build("calls.c", arch)
    whole, part, real, lane = {
        "x86_64": ("$rcx", "$cl", "$xmm3.v2_double[1]", "$xmm3.v2_int64[1]"),
        "arm": ("$r2", "$r2", "$d3", "$q1.u64[1]"),
        "aarch64": ("$x9", "$w9", "$d3.f", "$v3.d.u[0]")}[arch]
    with stubs.serve(arch, program) as stub:
        answers.check([
            (f"target remote {stub.address}", "…"), ("break stop", "…"), ("continue", "…"),
            (f"set {whole} = 0", ""), (f"set {part} = 7", ""), (f"print {whole}", "7"),
            (f"set {real} = 1.5", ""), ("stepi", "…"), (f"print {real}", "1.5"),
            (f"print/x {lane}", "0x3ff8000000000000"),
        ], program, arch=arch)


@pytest.mark.parametrize("compiler, flags", [("gcc", "-g -O2"), ("clang", "-g -O0")] + [
    pytest.param(*build, marks=pytest.mark.slow) for build in [
        ("gcc", "-g -O0"), ("gcc", "-g -O1"), ("gcc", "-g -Os"), ("clang", "-g -O2")]])
def test_no_argument_is_wrong_at_any_instruction(arch, compiler, flags, tmp_path):
    program = programs.build("named_values.c", arch, flags, compiler)
    script = tmp_path / "walk"
    script.write_text("set print frame-arguments all\n"
                      "while $pc != $last\nset $last = $pc\nbt\nstepi\nend\n")
    with stubs.serve(arch, program) as stub:
        walk = answers.of_cairn([f"target remote {stub.address}", "break *outer", "continue",
                                 "set $last = 0", f"source {script}"], program, arch=arch)[-1]
    shown = [(line, name, value) for line in walk.splitlines() if line.startswith("#")
             for name, value in re.findall(r"\bv(\d+)(?:@entry)? ?= ?(?!v)(<.*?>|[^ ,)}]+)", line)]
    # Clang 22 describes these falsely, which no debugger can see through: it subtracts from a
    # 64-bit value in 32 bits, and on ARM names a register before it is loaded or once it is reused.
    misdescribed = []
    if compiler == "clang" and "-O0" not in flags:
        misdescribed = ["35", "81"] if arch == "arm" else ["21"]
    wrong = sorted({line for line, name, value in shown
                    if value != name and value[0] != "<" and name not in misdescribed})
    assert not wrong, "\n".join(wrong)
    assert "SIGSEGV" in walk
    assert sum(name == value for _, name, value in shown) > len(shown) / 4


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=pytest.mark.slow)])
def test_edges_of_the_calling_conventions(arch, compiler):
    # Without NEON, Clang does not pass vectors as the standard says.
    flags = "-g -std=c++17 -Wno-psabi" + " -mfpu=neon" * (arch == "arm")
    program = programs.build("conventions.cc", arch, flags, compiler)
    fillers = ", ".join("0" * 8)
    with stubs.serve(arch, program) as stub:
        answers.check([
            (f"target remote {stub.address}", "…"), ("break get_variadic", "…"), ("continue", "…"),
            ("finish", "…Value returned is $1 = 7.5"),
            (f"print show_empty({fillers}, empty, 7)", "7"),
            ("print show_aligned(1, aligned, 3, 4)", "1234"),
            (f"print show_line({fillers}, 1, line, 3)", "123"),
            ("print show_spaced(spaced, 4)", "234"),
            ("print show_unlike(unlike)", "234"),
            ("print show_quads(quads)", "123"),
            ("print show_overlaid(overlaid, 5)", "45"),
            ("print show_unsplit(doubles, doubles, 1, 0, 0, triple, 5)", "1245"),
            ("print show_copyable(plain)", "2"),
            ("print get_quads()", "{v = {{1, 0, 0, 0}, {2, 0, 0, 0}, {0, 0, 0, 3}}}"),
            ("print get_spaced()", "{a = 2, b = 3}"),
            ("print get_pinned(5)", "{n = 5}"),
            ("print get_movable(6)", "{n = 6}"),
            ("print get_text('a')", '"aaa"'),
            ("print length_of(get_text('b'))", "3098"),
            ("print $$", '"aaa"'),
            ("print apply(&show_copyable)", "2"),
            ("continue", "…exited normally…"),
        ], program, arch=arch)


@pytest.mark.parametrize("flags", ["-mfpu=vfpv3-d16", "-mfpu=neon -marm", "-mfpu=neon -mthumb"])
def test_clangs_vectors_on_arm_are_right_or_refused(flags):
    program = programs.build("arm_vectors.c", "arm", f"-g {flags}", "clang")
    neon = "neon" in flags
    refusal = "Cannot pass or return a vector: without NEON…"
    with stubs.serve("arm", program) as stub:
        answers.check([
            (f"target remote {stub.address}", "…"), ("break second", "…"), ("continue", "…"),
            ("finish", "…!= 5;" + "\nValue returned is $1 = {5, 6, 7, 8}" * neon),
            ("print last_of(1, both.halves[0])", "5" if neon else refusal),
            ("print second(both)", "{5, 6, 7, 8}" if neon else refusal),
            ("print by_address(&both)", "8"),
        ], program, arch="arm")


def test_a_narrow_variable_is_extended_in_its_register():
    program = programs.build("assigned.c", "arm", "-g -O2")
    with stubs.serve("arm", program) as stub:
        answers.check([(f"target remote {stub.address}", "…"), ("break *held", "…"),
                       ("continue", "…"), ("print narrow = -2", "-2"), ("continue", "…")],
                      program, arch="arm")
        stub.wait_for_output("widened to -2\n")


def test_what_comes_and_goes_with_a_library():
    first, second = (programs.build("assigned.c", flags=f"-g -shared -fPIC -DVALUE={value}")
                     for value in (1, 2))
    unallocated = "The thread has not yet allocated the thread-local storage of …"
    answers.check([
        ("ptype handle", "…<incomplete type>…"),
        ("break stop", "…"), (f"run {first} {second}", "…"),
        ("print *handle", "{inside = 1}"),
        ("print local", unallocated), ("continue", "…"), ("print local", "1"),
        ("continue", "…"),
        ("print local", unallocated), ("continue", "…"), ("print local", "2"),
    ], programs.build("assigned.c"))


def test_padding_is_not_compared_and_any_bytes_are_found():
    answers.check([
        ("break widened", "…"), ("run", "…"),
        ("print one == other", "1"), ("set var other.c = 1", ""), ("print one == other", "0"),
        (r'find magic, +sizeof magic, (char[6])"\177ELF\r\n"', "0x… <magic+2>\n1 pattern found."),
        ("find &one, +sizeof one, -0.0", "0x… <one+8>\n1 pattern found."),
        ("x/2xh &one", "…"), ("print/x *$_", "0xffff"),
        ("display/i$pc", "1: x/i $pc\n=> …"),
        ("info registers ax", "ax             0x5                 5"),
    ], programs.build("assigned.c"))
