"""Variables of optimised code: each is right, or says that it is gone."""
import os
import re
import shutil
import subprocess

import pytest

from rig import answers, cairn, programs

GCC = [("x86_64", "-g -O2"), ("x86_64", "-gdwarf-4 -O2"), ("x86_64", "-g -O2 -flto"),
       ("x86_64", "-g -O2 -gsplit-dwarf"), ("x86_64", "-gdwarf-4 -O2 -gsplit-dwarf"),
       ("arm", "-g -O2"), ("aarch64", "-g -O2")]


def crashed(way, arch="x86_64", flags="-g -O2", compiler="gcc"):
    program = programs.build("optimized.c", arch, flags, compiler)
    return program, programs.crash(program, way, arch=arch)


def calls(files, arch="x86_64"):
    """Each frame as "function (arguments)"."""
    (trace,) = answers.of_cairn(["bt"], *files, arch=arch)
    return re.findall(r"^#\d+ +(?:0x\w+ in )?(\S+ \(.*\)) (?:at|from) ", trace, re.M)


@pytest.mark.parametrize("arch, flags", GCC)
def test_entry_values(arch, flags):
    # qemu's cores have no floating-point registers.
    ratio = "ratio@entry=2.5" if arch == "x86_64" else "<unavailable>…"
    answers.check([
        ("up", f"#1 …forgets (lost=lost@entry=11, kept=7, ratio={ratio}) at…"),
        ("info locals", "constant = -12\nderived = 22"),
        ("print &derived", "Attempt to take address of value not located in memory."),
        ("print lost@entry", "11"),
        ("print kept@entry", "<optimized out>"),
    ], *crashed("forgets", arch, flags), arch=arch)
    answers.check([
        ("up", "#1 …forgets (lost=<optimized out>, kept=kept@entry=22, …"),
        ("print lost + 1", "value has been optimized out"),
    ], *crashed("unknown", arch, flags), arch=arch)
    assert calls(crashed("changes", arch, flags), arch)[1] == \
        "changes (counter=37, counter@entry=30)"


def check_scattered(files, arch, flags):
    """Expect all that GCC describes; in some of its modes that is less."""
    first = "<optimized out>" if arch == "arm" else "14"
    pointed_to = [] if "-gsplit-dwarf" in flags else [
        ("print *pointer", "8"),
        ("print *both", f"{{first = {first}, second = 5}}"),
        ("print both->second + pointer[0]", "13"),
        ("print *text", "116 't'")]
    answers.check([
        ("up", "#1 …through (pointer=<synthetic pointer>, both=<synthetic pointer>, text=…) at…"),
        *pointed_to,
        ("info locals", "visits = <optimized out>" if "-flto" in flags else "visits = 3"),
        ("up", "#2 …scattered (n=7) at…"),
        ("info locals", f"halves = {{first = {first}, second = 5}}\n"
                        "partial = {first = <optimized out>, second = 7}\ntarget = 8"),
        ("print partial.second", "7"),
        ("print partial.first", "<optimized out>"),
        ("print pointer", 'No symbol "pointer" in current context.'),
    ], *files, arch=arch)


@pytest.mark.parametrize("arch, flags", GCC)
def test_pieces_implicit_pointers_and_inlined_scopes(arch, flags):
    check_scattered(crashed("scattered", arch, flags), arch, flags)


@pytest.mark.parametrize("packing", ["dwz", "dwp"])
def test_repacked_debugging_information(packing, tmp_path):
    flags = "-g -O2" if packing == "dwz" else "-gdwarf-4 -O2 -gsplit-dwarf"
    source = shutil.copy(programs.SOURCES / "optimized.c", tmp_path)
    subprocess.run(["gcc", *flags.split(), source, "-o", "one"], cwd=tmp_path, check=True)
    shutil.copy(tmp_path / "one", tmp_path / "two")
    packer = ["dwz", "-m", "common", "one", "two"] if packing == "dwz" else ["dwp", "-e", "one"]
    subprocess.run(packer, cwd=tmp_path, check=True)
    for split in tmp_path.glob("*.dwo"):
        split.unlink()
    check_scattered((tmp_path / "one", programs.crash(tmp_path / "one", "scattered")), "x86_64",
                    flags)


@pytest.mark.parametrize("arch, flags", GCC)
def test_tail_call_frames(arch, flags):
    files = crashed("tail", arch, flags)
    assert calls(files, arch)[1:4] == [
        "last (n=n@entry=18)", "middle (n=n@entry=8)", "first (n=n@entry=4)"]
    root = ["--sysroot", programs.sysroot(arch)]
    trace = cairn.batch_json(["bt"], *root, *files)[-1]
    assert [frame["kind"] for frame in trace["frames"]] == [
        "normal", "normal", "tail-call", "tail-call", "normal"]
    assert trace["frames"][2]["line"] == programs.line_of("optimized.c", "return last(n")


def test_a_tail_call_from_inlined_code_shows_every_level(arch):
    files = crashed("relays", arch)
    assert calls(files, arch)[1:4] == [
        "last (n=n@entry=13)", "relay (passed=12)", "relays (n=n@entry=4)"]
    frames = cairn.batch_json(["bt"], "--sysroot", programs.sysroot(arch), *files)[-1]["frames"]
    assert [(frame["kind"], frame["line"]) for frame in frames[2:4]] == [
        ("tail-call", programs.line_of("optimized.c", "the inlined jump")),
        ("tail-call", programs.line_of("optimized.c", "return relay("))]


def test_a_backtrace_with_arguments_looks_up_no_names(tmp_path):
    """Every search by name in libc's DWARF leaves its answer in the cache."""
    def run(command):
        shown = cairn.batch([command], *crashed("aborts"),
                            env={**os.environ, "XDG_CACHE_HOME": str(tmp_path)}).stdout
        return shown, list(tmp_path.glob("cairn/*names*"))

    shown, searches = run("bt")
    assert "signo=signo@entry=6" in shown and not searches
    assert run("print main_arena.top")[1]


def test_only_the_tail_calls_that_every_chain_has_are_shown(arch):
    # Whether it went left or right is unknown, and with that what `middle` was given.
    shown = calls(crashed("either", arch), arch)
    assert shown[1:3] == ["last (n=14)", "middle (n=<optimized out>)"]
    assert shown[3].startswith("main ")


def test_entry_values_are_followed_up_a_deep_recursion():
    assert calls(crashed("descend"))[1:-1] == [
        f"descend (depth=depth@entry={depth})" for depth in range(1500, 999, -1)]


def test_a_function_that_tail_calls_itself_has_no_entry_value(arch):
    assert calls(crashed("again", arch), arch)[1] == "again (n=<optimized out>)"


@pytest.mark.parametrize("flags", ["-g -O2", "-gdwarf-4 -O2"])
def test_clang(flags):
    # Clang leaves both in registers that the callee overwrites, and GDB prints what those hold.
    assert calls(crashed("forgets", "x86_64", flags, "clang"))[1] == \
        "forgets (lost=<optimized out>, lost@entry=11, kept=<optimized out>, ratio=2.5)"
    assert [call.split()[0] for call in calls(crashed("tail", "x86_64", flags, "clang"))] == [
        "crash", "last", "middle", "first", "main"]
    answers.check([("frame 2", "…"), ("print halves", "{first = <optimized out>, second = 5}")],
                  *crashed("scattered", "x86_64", flags, "clang"))


def test_a_scratch_register_that_the_callee_is_known_to_spare(arch):
    assert calls(crashed("spared", arch), arch)[1] == "spared (kept=7)"


@pytest.mark.parametrize("way", ["aborts", "abandons"])
def test_arguments_above_abort_are_right_or_absent(arch, way):
    flags = "-g -O2"
    if arch == "x86_64" and answers.NEW_GCC:
        flags += " -mnoreturn-no-callee-saved-registers"
    (call,) = [call for call in calls(crashed(way, arch, flags), arch) if call.startswith(way)]
    assert re.fullmatch(r"\w+ \(before=(1234|<optimized out>), after=(5678|<optimized out>)\)",
                        call)


def test_values_in_an_unreliable_frame_say_so():
    answers.check([
        ("set unwind methods scan", ""),
        ("up", "#1 …UNRELIABLE…"),
        ("print constant", "-12 <UNRELIABLE frame: …>"),
        ("print constant + seed", "-5 <UNRELIABLE frame: …>"),
        ("print $", "-5 <UNRELIABLE frame: …>"),
        ("print seed", "7"),
        ("info locals", "constant = -12 <UNRELIABLE frame: …"),
        ('printf "%d\\n", constant', "…UNRELIABLE frame…-12…"),
    ], *crashed("forgets"))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_arguments_are_not_read_before_the_prologue_stores_them(compiler):
    answers.check([
        ("break *forgets", "…"),
        ("run forgets", "…forgets (lost=<not stored yet>, kept=<not stored yet>, …"),
        ("print lost + 1", "value has not been stored yet: step past the prologue"),
        ("next", "…"),
        ("info args", "lost = 11\nkept = 7\nratio = 2.5"),
    ], programs.build("optimized.c", compiler=compiler))


def test_implicit_pointers_of_dwarf_2():
    check_scattered(crashed("scattered", flags="-gdwarf-2 -O2"), "x86_64", "-gdwarf-2 -O2")


def typed(way, arch="x86_64"):
    program = programs.build("typed_locations.c", arch, "-g -O2")
    return program, programs.crash(program, way, arch=arch)


def test_a_typed_value_spans_a_pair_of_registers():
    answers.check([("info locals", f"size = {0x500000007}\nnext = {-0x500000006}")],
                  *typed("pair", "arm"), arch="arm")


def test_decimal_floats_are_not_computed_with_as_integers():
    answers.check([("info locals", "sum = <error: …not supported.>\nnegated = <error: …>")],
                  *typed("decimal"))


def test_a_double_is_not_computed_from_the_bytes_of_an_x87_register():
    answers.check([("print twice", "<optimized out>")], *typed("stacked"))


def test_variables_in_x87_registers():
    answers.check([
        ("run stacked", "…SIGSEGV…"),
        ("print alone", "2.25"),
        ("print both", "{held = 2.25, constant = 2}"),
        ("print alone = 1", "Cannot assign to a variable in an x87 register; assign to $st0."),
        ("print $st0 = 3", "3"),
        ("print alone", "3"),
    ], programs.build("typed_locations.c", flags="-g -O2"))


@pytest.mark.parametrize("old, new, tail_calls", [
    ("0x7a\t# (DW_AT_call_all_calls)", "0x7b", ["relay", "relays"]),  # DW_AT_call_all_source_calls
    ("0x1d\t# (TAG: DW_TAG_inlined_subroutine)", "0x32", ["relays"]),  # DW_TAG_try_block
])
def test_call_sites_as_other_compilers_may_describe_them(old, new, tail_calls, tmp_path):
    text = subprocess.check_output(["gcc", "-g", "-O2", "-S", "-dA", "-o", "-",
                                    programs.SOURCES / "optimized.c"], text=True)
    assert old in text
    (tmp_path / "changed.s").write_text(text.replace(old, new))
    program = programs.build(tmp_path / "changed.s", flags="")
    shown = calls((program, programs.crash(program, "relays")))
    assert [call.split()[0] for call in shown] == ["crash", "last", *tail_calls, "main"]


def test_the_pointer_of_an_indirect_call_is_not_taken_for_a_function(tmp_path):
    """The origin of the jump in `middle` becomes a variable, whose name is that of a function.

    `middle` is nothing but that jump, as a stub is.
    """
    (tmp_path / "caller.c").write_text("int last(int);\nint middle(int n) { return last(n); }\n")
    (tmp_path / "rest.c").write_text(
        "int middle(int);\n"
        "__attribute__((noipa)) int last(int n) { return *(volatile int *)(long)n; }\n"
        "int main(void) { return middle(0) + 1; }\n")
    text = subprocess.check_output("gcc -g -O2 -S -dA -o - caller.c".split(), cwd=tmp_path,
                                   text=True)
    declaration = re.search(r"0x2e(\t# \(TAG: DW_TAG_subprogram\)(?:(?!TAG:).)*DW_AT_declaration)",
                            text, re.S)
    for name, tag, expected in ("direct", "0x2e", ["middle"]), ("indirect", "0x34", []):
        (tmp_path / f"{name}.s").write_text(text.replace(declaration[0], tag + declaration[1]))
        program = programs.build(tmp_path / "rest.c", flags=f"-g -O2 {name}.s")
        shown = calls((program, programs.crash(program)))
        assert [call.split()[0] for call in shown] == ["last", *expected, "main"]
