"""The main job: five kinds of crash, from every kind of target, on every architecture."""
import shutil
import subprocess

import pytest

from rig import board, cairn, programs, stubs

SOURCE = "five_crashes.c"
CRASHES = ["segfault", "abort", "strlen", "null-call", "handler"]
LEVELS = ["-O0", "-O2"]
each_crash = pytest.mark.parametrize("how", CRASHES)
each_level = pytest.mark.parametrize("level", LEVELS)


def build(arch, level):
    return programs.build(SOURCE, arch, f"-g {level}")


def last_trace(commands, *arguments):
    return cairn.batch_json([*commands, "bt"], *arguments)[-1]


def check(trace, how):
    frames = trace["frames"]
    assert trace["end"] == "outermost" and all(frame["reliable"] for frame in frames), trace
    expected = [("crash", f"at {how} "), ("inlined", "calls crash"), ("outer", "calls inlined"),
                ("main", "calls outer")]
    assert [(frame["function"], frame["line"]) for frame in frames[-4:]] == \
        [(name, programs.line_of(SOURCE, marker)) for name, marker in expected]
    assert [frame["kind"] for frame in frames[-4:]] == ["normal", "inline", "normal", "normal"]

    below = frames[:-4]
    if how == "handler":
        handler, trampoline, *below = below
        assert (handler["function"], handler["line"]) == \
            ("handler", programs.line_of(SOURCE, "in handler"))
        assert trampoline["kind"] == "signal" and below[0]["method"] == "signal"
    names = [frame["function"] or "" for frame in below]
    if how == "segfault":
        assert below == []
    elif how == "null-call":
        assert [(frame["pc"], frame["function"]) for frame in below] == [("0x0", None)]
    else:
        assert below and all("libc.so" in frame["module"] for frame in below)
    if how == "strlen":
        # A stripped libc has no name for the variant that it picked.
        assert len(below) == 1 and (names == [""] or "strlen" in names[0])
    elif how == "abort":
        assert names[-1] == "abort" and names[-2] in ("raise", "gsignal") and len(names) <= 5
    elif how == "handler":
        assert names[-1] in ("raise", "gsignal") and len(names) <= 4


@each_crash
@each_level
def test_core(arch, level, how):
    program = build(arch, level)
    core = programs.crash(program, how, arch=arch)
    check(last_trace([], "--sysroot", programs.sysroot(arch), program, core), how)


@each_crash
@each_level
def test_stripped_program_gives_the_same_addresses(arch, level, how, tmp_path):
    program = build(arch, level)
    stripped = tmp_path / program.name
    subprocess.run([programs.tool(arch, "strip"), program, "-o", stripped], check=True)
    rest = ["--sysroot", programs.sysroot(arch), programs.crash(program, how, arch=arch)]
    named, bare = [last_trace(["set backtrace past-main"], path, *rest)
                   for path in (program, stripped)]

    def addresses(trace):
        return [frame["pc"] for frame in trace["frames"] if frame["kind"] in ("normal", "signal")]

    assert addresses(bare) == addresses(named) and bare["end"] == "outermost"
    assert all(frame["reliable"] for frame in bare["frames"])


@each_crash
@each_level
def test_stub(arch, level, how):
    program = build(arch, level)
    with stubs.serve(arch, program, how) as stub:
        check(last_trace([f"target remote {stub.address}", "continue"],
                         "--sysroot", programs.sysroot(arch), program), how)


@each_crash
@each_level
def test_ptrace(level, how):
    check(last_trace([f"run {how}"], build("x86_64", level)), how)


@each_level
def test_gcore(level, tmp_path):
    program = build("x86_64", level)
    commands = [word for how in CRASHES for word in ("-ex", f"run {how}", "-ex", f"gcore {how}")]
    subprocess.run(["gdb", "-nx", "-batch", "--readnever", *commands, program], cwd=tmp_path,
                   check=True, capture_output=True)
    for how in CRASHES:
        check(last_trace([], program, tmp_path / how), how)


@pytest.mark.slow
@pytest.mark.parametrize("arch", ["arm", "aarch64"])
def test_board(arch, tmp_path):
    """One boot dumps every core, and then serves every crash in turn."""
    cases = [(f"five{level}", how) for level in LEVELS for how in CRASHES]
    for level in LEVELS:
        shutil.copy(build(arch, level), tmp_path / f"five{level}")
    dumps = [f"./{name} {how}; mv core* {name}-{how}.dump" for name, how in cases]
    serves = [f"gdbserver --once :$PORT /share/{name} {how}" for name, how in cases]
    script = "; ".join(["cd /share", "ulimit -c unlimited", *dumps, "ulimit -c 0", *serves])
    root = ["--sysroot", board.sysroot(arch)]
    with board.Board(arch, script, tmp_path) as running:
        for name, how in cases:
            connect = f"target remote {running.next_stub()}"
            check(last_trace([connect, "continue"], *root, tmp_path / name), how)
    for name, how in cases:
        check(last_trace([], *root, tmp_path / name, tmp_path / f"{name}-{how}.dump"), how)
