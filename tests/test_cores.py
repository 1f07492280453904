"""Cores as people have them: compressed, moved, huge, cut short or not cores at all."""
import os
import re
import resource
import shutil
import signal
import struct
import subprocess

import pytest

from rig import cairn, elf, programs, stubs

STACK = ["store", "write_null", "main"]


@pytest.fixture
def program():
    return programs.build("triage_crashes.c")


@pytest.fixture
def core(program):
    return programs.crash(program, "null")


def names(*arguments, **options):
    return cairn.functions(cairn.batch_json(["bt"], *arguments, **options)[-1])


def test_the_program_is_found_from_the_core(arch):
    core = programs.crash(programs.build("triage_crashes.c", arch), "null", arch=arch)
    assert names(core) == STACK


@pytest.mark.parametrize("flags", ["-g -static", "-g -no-pie", "-g -static-pie"])
def test_ways_of_linking(arch, flags):
    if (arch, flags) == ("arm", "-g -static-pie"):  # glibc has no start-up file for it
        flags = "-g -static -marm"
    program = programs.build("triage_crashes.c", arch, flags)
    assert names(programs.crash(program, "null", arch=arch)) == STACK


def test_either_order_and_spaces(program, core, tmp_path):
    program = shutil.copy(program, tmp_path / "my program")
    core = shutil.copy(core, tmp_path / "my core")
    assert names(program, core) == names(core, program) == STACK


def test_gcore(tmp_path):
    program = programs.build("triage_crashes.c", flags="-g -fuse-ld=lld")
    elf.output("gdb", "-nx", "-batch", "-iex", "set debug-file-directory /nowhere", "-ex", "run",
               "-ex", f"gcore {tmp_path}/dump", "--args", program, "null")
    assert names(tmp_path / "dump") == STACK


@pytest.mark.parametrize("packer", ["zstd", "lz4", "xz -0", "gzip -1", "cat"])
def test_compressed_and_piped(core, packer, tmp_path):
    def pack(data):
        return subprocess.run(packer.split(), input=data, capture_output=True, check=True).stdout

    data = core.read_bytes()
    packed = tmp_path / "packed"
    packed.write_bytes(pack(data[:100000]) + pack(data[100000:]))
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    assert names(packed, env={**os.environ, "TMPDIR": str(scratch)}) == STACK
    with subprocess.Popen(["cat", packed], stdout=subprocess.PIPE) as cat:
        assert names("-", stdin=cat.stdout) == STACK
    assert not list(scratch.iterdir())

    packed.write_bytes(pack(data[:200000]))
    done = cairn.batch(["bt"], packed)
    assert "truncated" in done.stderr and " store (" in done.stdout


def test_waiting_for_a_pipe_yields_to_ctrl_c(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with subprocess.Popen([cairn.CAIRN, "-nx", "-batch", pipe]) as process, open(pipe, "w"):
        process.send_signal(signal.SIGINT)
        assert process.wait(60) != 0


def zstd_of_zeros(gigabytes):
    """A frame of blocks that each repeat one byte 128 KB times."""
    block = struct.pack("<I", 2 | 128 << 13)[:3] + b"\0"
    return b"\x28\xb5\x2f\xfd\x00\x58" + block * (gigabytes << 13) + b"\x01\0\0"


def test_unpacking_is_bounded_by_what_the_core_declares(core, tmp_path):
    def pack(data):
        return subprocess.run(["zstd"], input=data, capture_output=True, check=True).stdout

    def little_time():
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    data, packed, tail = bytearray(core.read_bytes()), tmp_path / "packed", zstd_of_zeros(500)
    packed.write_bytes(pack(data) + tail)
    assert names(packed, preexec_fn=little_time) == STACK
    packed.write_bytes(tail)
    assert "Not a core" in cairn.batch([], "-c", packed, status=1, preexec_fn=little_time).stderr

    vast = elf.segments(data)[1]._replace(file_size=2**41, memory_size=2**41)
    elf.SEGMENT.pack_into(data, 64 + elf.SEGMENT.size, *vast)
    packed.write_bytes(pack(data) + tail)
    (line,) = cairn.batch([], packed, status=1, preexec_fn=little_time).stderr.splitlines()
    assert "2048 GB, past the limit of 1024 GB" in line


def test_truncated_core_shows_what_survives(core, tmp_path):
    data = core.read_bytes()
    notes = elf.segments(data)[0]
    cut = tmp_path / "cut"
    for size in notes.offset + notes.file_size, len(data) // 2:
        cut.write_bytes(data[:size])
        done = cairn.batch(["bt"], cut)
        assert f"{len(data) - size} of its {len(data)} bytes" in done.stderr
        assert re.search(r"#1 .*write_null .*\nBacktrace stopped: .*truncated", done.stdout)


def with_many_segments(data, count, size):
    """The core with `count` more segments of `size` zero bytes, as pieces to write at offsets."""
    old = elf.segments(data)
    shift = (64 + (len(old) + count) * elf.SEGMENT.size + 4095) & -4096
    end = shift + len(data)
    table = [segment._replace(offset=segment.offset + shift) for segment in old]
    table[1:1] = [elf.Segment(elf.PT_LOAD, 6, end + i * size, 2**36 + 2 * i * size, 0, size, size,
                              4096) for i in range(count)]
    header = bytearray(data[:64])
    struct.pack_into("<Q", header, 40, end + count * size)
    struct.pack_into("<HHHH", header, 56, 0xffff, 64, 1, 0)
    return {0: header + b"".join(elf.SEGMENT.pack(*segment) for segment in table), shift: data,
            end + count * size: struct.pack("<44xI16x", len(table))}


def test_50_gigabytes_in_70000_segments(core, tmp_path):
    huge = tmp_path / "huge"
    with open(huge, "wb") as file:
        for offset, piece in with_many_segments(core.read_bytes(), 70000, 180 * 4096).items():
            file.seek(offset)
            file.write(piece)
    assert huge.stat().st_size > 50e9
    assert names(huge) == STACK
    os.truncate(huge, huge.stat().st_size - 64)  # the count of segments goes first
    assert names(huge) == STACK
    huge.unlink()


@pytest.mark.parametrize("damage, message", [
    (lambda data: b"", "empty"),
    (lambda data: b"Segmentation fault\n" * 9, "Not a core"),
    (lambda data: data[:40], "cut short"),
    (lambda data: data[:1000], "truncated"),
    (lambda data: data[:18] + struct.pack("<H", 243) + data[20:], "Unsupported machine"),
    (lambda data: b"\x28\xb5\x2f\xfd" + b"\xff" * 99, "zstd data is damaged"),
])
def test_what_is_no_core_gets_one_line(core, damage, message, tmp_path):
    (tmp_path / "bad").write_bytes(damage(core.read_bytes()))
    done = cairn.run("-nx", "-batch", "-c", tmp_path / "bad", status=1)
    (line,) = done.stderr.splitlines()
    assert message in line and str(tmp_path / "bad") in line


@pytest.fixture
def copies(program, core, tmp_path):
    return [shutil.copy(file, tmp_path / name) for file, name in ((program, "p"), (core, "core"))]


def test_a_core_that_is_overwritten_is_read_again(program, copies):
    other = programs.crash(program, "assert")
    done = cairn.batch(["bt", f"shell cp {other} {copies[1]}", "echo again\\n", "bt"], *copies)
    assert f"{copies[1]} has been overwritten" in done.stderr
    assert done.stdout.split("again\n")[1] in cairn.batch(["bt"], copies[0], other).stdout
    assert "abort (" in done.stdout


def test_writing_a_core_to_a_fifo_does_not_overwrite_it(program, core, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    os.utime(pipe, (0, 0))
    with stubs.Tethered(["cp", core, pipe]):
        done = cairn.batch(["bt"], program, "-c", pipe, timeout=60)
    assert " in main " in done.stdout and "overwritten" not in done.stderr


def test_a_program_that_is_overwritten_is_no_longer_believed(copies):
    other = programs.build("five_crashes.c")
    done = cairn.batch(["bt 1", f"shell cp {other} {copies[0]}", "echo again\\n", "bt"], *copies)
    assert f"{copies[0]} has been overwritten" in done.stderr
    fresh = cairn.batch(["echo again\\n", "bt"], *copies)
    assert done.stdout.split("again\n")[1] == fresh.stdout.split("again\n")[1] != ""


@pytest.mark.parametrize("which", [0, 1], ids=["program", "core"])
def test_a_file_that_is_cut_short_within_a_command_does_not_kill_us(copies, which, tmp_path):
    (tmp_path / "script").write_text(f"define cut\nshell : >{copies[which]}\nbt\nend\n")
    done = cairn.batch([f"source {tmp_path}/script", "cut"], *copies, status=None)
    assert done.returncode in (0, 1) and "has been cut short" in done.stderr
