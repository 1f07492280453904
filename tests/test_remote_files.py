"""Debugging with no sysroot: files come from the target by range, and are kept by build ID."""
import os
import shutil
import signal
import stat
import subprocess

import pytest

from rig import cairn, elf, programs, relay, stubs

LIBC = "/lib/x86_64-linux-gnu/libc.so.6"
# The target is this machine, so a relay gives its libc a name that leads nowhere here.
BOARDS_LIBC = LIBC.replace("libc.so", "libk.so")
RENAME_BACK = relay.replacing((b"libk.so".hex().encode(), b"libc.so".hex().encode()))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/cairn"


@pytest.fixture
def libc_in_sysroot(tmp_path):
    path = tmp_path / "sysroot" / BOARDS_LIBC[1:]
    path.parent.mkdir(parents=True)
    return path


def sample(arch="x86_64"):
    return programs.build("stubbed.c", arch, "-O1 -fno-inline -rdynamic")


def look(*arguments, renamings=()):
    """Check a thread that is parked in libc; return the bytes asked of files, and stderr."""
    from_stub = relay.replacing((b"libc.so", b"libk.so"), *renamings)
    with stubs.gdbserver(sample(), "spin") as stub, \
            relay.Relay(stub.address, RENAME_BACK, from_stub) as link:
        done = cairn.batch(["set debug-file-directory /nonexistent",
                            f"target remote {link.address}", "catch syscall clock_nanosleep",
                            "continue", "bt"], *arguments)
    assert " in usleep () from " in done.stdout and " in main (" in done.stdout
    assert "UNRELIABLE" not in done.stdout
    reads = [request.split(b",") for request in link.requests if b"pread" in request]
    maps = reads[0][0]
    return sum(int(size, 16) for handle, size, _ in reads if handle != maps), done.stderr


def test_only_ranges_are_fetched_and_only_once(cache):
    first, warnings = look()
    assert 50_000 < first < os.path.getsize(LIBC) / 4 and not warnings
    assert look()[0] < 4_000
    assert all(not stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [cache, *cache.iterdir()])


def test_damaged_cache_changes_only_the_traffic(cache):
    first, _ = look()
    (path,) = cache.glob("remote-*")
    data = path.read_bytes()
    path.write_bytes(data[:100] + bytes(len(data) - 100))
    assert look()[0] == first


@pytest.mark.parametrize("reads_before", [0, 3, 8])
def test_file_that_ctrl_c_cut_short_is_whole_for_the_next_command(cache, reads_before):
    reads = []

    def interrupt_a_read(data):
        reads.extend([data] * (b"pread:" in data and b",800," not in data))
        if reads[reads_before:] == [data]:
            debugger.send_signal(signal.SIGINT)
        return RENAME_BACK(data)

    with stubs.Tethered([sample(), "spin"], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        rename = relay.replacing((b"libc.so", b"libk.so"))
        with stubs.gdbserver_attached(process.pid) as stub, \
                relay.Relay(stub.address, interrupt_a_read, rename) as link, \
                stubs.Tethered([cairn.CAIRN, "-nx", "-q"], stdin=subprocess.PIPE, text=True,
                               stdout=subprocess.PIPE) as debugger:
            output = debugger.communicate(
                f"set debug-file-directory /nonexistent\ntarget remote {link.address}\nbt\n"
                "catch syscall clock_nanosleep\ncontinue\necho AGAIN\nbt\n", timeout=120)[0]
    last = output.split("AGAIN")[-1]
    assert len(reads) > reads_before and " in usleep () from " in last and " in main (" in last
    assert "UNRELIABLE" not in last


def test_paths_from_the_stub_do_not_lead_out_of_the_cache(cache, tmp_path):
    look(renamings=[(b'name="/lib/', b'name="/lib/../../../../../lib/')])
    written = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert written and all(path.parent == cache for path in written)


def test_a_file_whose_build_id_lies_far_from_its_start(cache):
    program = programs.build("stubbed.c", flags="-g -Wl,--build-id,-zmax-page-size=0x10000,"
                             "--section-start=.note.gnu.build-id=0x48000")
    real, shown = bytes(program), bytes(program.with_name("missing"))
    rename_back = relay.replacing((shown.hex().encode(), real.hex().encode()))
    with stubs.gdbserver(program) as stub, \
            relay.Relay(stub.address, rename_back, relay.replacing((real, shown))) as link:
        done = cairn.batch([f"target remote {link.address}", "continue", "bt"])
    assert "stubbed.c:" in done.stdout and not done.stderr


def test_wrong_file_in_the_sysroot_is_named_and_passed_over(cache, tmp_path, libc_in_sysroot):
    shutil.copy(LIBC.replace("libc.so", "libm.so"), libc_in_sysroot)
    fetched, warnings = look("--sysroot", tmp_path / "sysroot")
    assert fetched and str(libc_in_sysroot) in warnings


def test_absolute_links_resolve_inside_the_sysroot(cache, tmp_path, libc_in_sysroot):
    shutil.copy(LIBC, tmp_path / "sysroot/the-real-one")
    libc_in_sysroot.symlink_to("/the-real-one")
    assert look("--sysroot", tmp_path / "sysroot") == (0, "")


@pytest.mark.parametrize("arch", ["arm", "aarch64"])
def test_memory_serves_where_the_stub_has_no_files(cache, tmp_path, arch):
    traffic = []
    for _ in range(2):
        program = shutil.copy(sample(arch), tmp_path)
        with stubs.qemu_user(arch, program) as stub, stubs.SlowLink(stub.address, 0) as link:
            os.unlink(program)
            *_, trace = cairn.batch_json([f"target remote {link.address}", "continue", "bt"])
            traffic.append(link.counts()["bytes"])
        assert cairn.functions(trace)[:3] == ["crash", "middle", "main"]
    assert traffic[1] < traffic[0]


def test_a_file_with_more_sections_than_its_header_can_count(cache, tmp_path):
    program = tmp_path / "libc.so-named"  # so that the relay hides it
    shutil.copy(programs.build("stubbed.c", flags="-g"), program)
    elf.extend_section_count(program)
    with stubs.gdbserver(program, "spin") as stub, relay.Relay(
            stub.address, RENAME_BACK, relay.replacing((b"libc.so", b"libk.so"))) as link:
        done = cairn.batch([f"target remote {link.address}", "break main"])
    assert "stubbed.c" in done.stdout
