"""Frames whose size depends on the length of SVE's vectors, which may differ between frames."""
import re
import shutil

import pytest

from rig import answers, board, programs, stubs

STACKS = {"plain": ["crash", "outer", "main"],
          "handler": ["crash", "handler", "crash", "outer", "main"],
          "streaming": ["crash_streaming", "streams", "outer", "main"]}


def build():
    return programs.build("vector_lengths.c", "aarch64",
                          "-g -O2 -fomit-frame-pointer -march=armv8-a+sve+sme", "clang")


def until_crash(how):
    return ["continue"] * (1 + (how == "handler"))


def check(trace, how):
    assert re.findall(r"^#\d+ +(?:0x\w+ in )?(\w+) \(", trace, re.M) == STACKS[how], trace
    assert "UNRELIABLE" not in trace, trace


def of_stub(how, commands):
    with stubs.serve("aarch64", build(), how) as stub:
        return answers.of_cairn([f"target remote {stub.address}", *until_crash(how), *commands],
                                build(), arch="aarch64")[-len(commands):]


@pytest.mark.parametrize("how", STACKS)
def test_each_frame_is_unwound_by_its_own_length(how):
    check(of_stub(how, ["set unwind methods cfi", "bt"])[-1], how)


@pytest.mark.parametrize("how", STACKS)
def test_a_vector_has_the_length_of_its_frame(how):
    shown = of_stub(how, ["frame function outer", "print $vg", "print kept"])
    assert shown[1:] == ["8", f"{{{', '.join(map(str, range(1, 17)))}}}"]


def test_a_core_without_the_length_marks_what_it_cannot_prove():
    core = programs.crash(build(), "plain", arch="aarch64")
    trace, = answers.of_cairn(["bt"], build(), core, arch="aarch64")
    frames = re.findall(r"^#.*", trace, re.M)
    assert " crash (" in frames[0] and all("UNRELIABLE" in frame for frame in frames[1:]), trace


@pytest.mark.slow
def test_on_a_kernel(tmp_path):
    ways = ["plain", "handler"]  # Debian builds its kernel without SME
    shutil.copy(build(), tmp_path)
    shutil.copytree(board.bundle("aarch64"), tmp_path / "bundle")
    for how in ways:
        (tmp_path / how).write_text("\n".join(
            [f"run {how}", *until_crash(how)[1:], "bt", f"gcore {how}.gcore"]))
    board.run("aarch64", f"cd /share; ulimit -c unlimited; for how in {' '.join(ways)}; do "
              "bundle/cairn -batch -x $how vector_lengths | grep '^#' > $how.live; "
              "./vector_lengths $how; mv core* $how.dump; done", tmp_path, cpu="max,pauth=off")
    for how in ways:
        check((tmp_path / f"{how}.live").read_text(), how)
        for core in (f"{how}.dump", f"{how}.gcore"):
            check(answers.of_cairn([f"set sysroot {board.sysroot('aarch64')}",
                                    f"core {tmp_path / core}", "bt"], build())[-1], how)
    shown, = answers.of_gdb(["print $vg"], build(), tmp_path / "plain.gcore", arch="aarch64")
    assert shown == "8"

    as_sve, as_streaming = (note.to_bytes(4, "little") + b"LINUX" for note in (0x405, 0x40b))
    (tmp_path / "moved").write_bytes(
        (tmp_path / "plain.dump").read_bytes().replace(as_sve, as_streaming))
    assert answers.of_cairn(["print $vg"], build(), tmp_path / "moved", arch="aarch64") == ["8"]
