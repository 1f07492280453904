"""Vector registers and the variables in them, in cores, over ptrace and through stubs."""
import shutil

import pytest

from rig import answers, board, cairn, programs, stubs

SQUARES = "{4, 16, 36, 64}"


def build(compiler="gcc"):
    return programs.build("vectors.c", flags="-g -O2 -mavx", compiler=compiler)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_in_a_core(compiler):
    program = build(compiler)
    answers.check([
        ("print lanes", SQUARES),
        ("print $ymm0.v4_double", SQUARES),
        ("print $xmm0.v2_double", "{4, 16}"),
        ("print sizeof $ymm15", "32"),
        ("info registers ymm0", "ymm0 …v4_int64 = {0x4010000000000000, …, 0x4050000000000000}…"),
        ("up", "…outer (…"),
        ("print first", "<optimized out>"),
        ("print $ymm0", "<not saved>"),
        ("info registers ymm0", "ymm0           <not saved>"),
    ], program, programs.crash(program))


def test_under_a_signal_handler():
    files = build(), programs.crash(build(), "signal")
    level = cairn.functions(cairn.batch_json(["bt"], *files)[-1]).index("inner")
    answers.check([(f"frame {level}", "…"), ("print lanes", SQUARES),
                   ("print $ymm0.v4_double", SQUARES),
                   ("info registers ymm0", "…v4_int64 = {0x4010000000000000, …")], *files)


def test_a_written_core_has_them(tmp_path):
    core = tmp_path / "core"
    cairn.batch(["run", f"gcore {core}"], build())
    for debugger in answers.of_cairn, answers.of_gdb:
        assert debugger(["print $ymm0.v4_double"], build(), core) == [SQUARES]
    answers.compare(["print/x $ymm0", "whatis $ymm0"], build(), core)


def test_a_core_without_them(tmp_path):
    core = tmp_path / "core"
    whole = programs.crash(build()).read_bytes()
    core.write_bytes(whole.replace(b"\x02\x02\0\0LINUX", b"\xff\x02\0\0LINUX"))
    answers.check([("print $ymm0", "<unavailable>"),
                   ("print lanes", "{4, 16, <unavailable>, <unavailable>}"),
                   ("info registers ymm0", "ymm0           <unavailable>")], build(), core)


LIVE = [
    ("print $ymm0.v4_double", "{1, 2, 3, 4}"),
    ("print spoil()", "1"),
    ("print $ymm0.v4_double", "{1, 2, 3, 4}"),
    ("set $ymm0.v4_double[3] = 9", ""),
    ("set $xmm0.v2_double[0] = 7", ""),
    ("set var lanes[2] = 8", ""),
    ("print lanes", "{7, 2, 8, 9}"),
    ("print doubled(seed)", "Cannot pass or return a vector of over 16 bytes…"),
    ("break report", "…"),
    ("continue", "…"),
    ("print summary", '0x… "7 2 8 9, 3, 37f 1f80"'),
]


def test_over_ptrace():
    answers.check([("break *held", "…"), ("run hold", "…"), *LIVE], build())


@pytest.mark.parametrize("server", [stubs.gdbserver, stubs.lldb_server])
def test_through_a_stub(server):
    with server(build(), "hold") as stub:
        answers.check([(f"target remote {stub.address}", "…"), ("break *held", "…"),
                       ("continue", "…"), *LIVE], build())


def test_finish_does_not_guess_where_a_wide_result_is():
    shown = answers.of_cairn(["break doubled", "run", "finish"], build())[-1]
    assert "main (" in shown and "Value returned is" not in shown


SCALABLE = ["break *held", "continue", "print spoil()", "break report", "continue"]
SURVIVED = "report (vector_bytes=64, intact=1)"


def scalable():
    return programs.build("scalable.c", "aarch64", "-g -march=armv8-a+sve")


def test_a_call_leaves_sve_as_it_was():
    with stubs.serve("aarch64", scalable()) as stub:
        shown = answers.of_cairn([f"target remote {stub.address}", *SCALABLE], scalable(),
                                 arch="aarch64")
    assert shown[3] == "1" and SURVIVED in shown[-1]


@pytest.mark.slow
def test_a_call_leaves_sve_as_it_was_under_ptrace(tmp_path):
    shutil.copy(scalable(), tmp_path)
    shutil.copytree(board.bundle("aarch64"), tmp_path / "bundle")
    (tmp_path / "script").write_text("\n".join(["break main", "run", *SCALABLE]))
    shown = board.run("aarch64", "/share/bundle/cairn -batch -x /share/script /share/scalable",
                      tmp_path, cpu="max,pauth=off")
    assert "$1 = 1" in shown and SURVIVED in shown, shown
