"""What the writers of cores and minidumps leave out, or fill with stand-ins."""
import gzip
import struct

import pytest

from rig import cairn, minidump, programs

SOURCE = "breakpad_crash.c"


def dump_of(arch):
    program = programs.build(SOURCE, arch, "-Wl,--build-id -g -O2")
    core = programs.crash(program, arch=arch)
    return program, core, minidump.from_core(arch, program, core)


@pytest.mark.parametrize("code, address", [(1, "0x10"), (0x80, None), (0x4c4c4442, None)],
                         ids=["page-fault", "general-protection", "lldb"])
def test_a_minidump_has_a_fault_address_only_where_its_code_says_so(tmp_path, code, address):
    program, _, dump = dump_of("x86_64")
    (tmp_path / "dump").write_bytes(dump.replace(struct.pack("<I4xII", minidump.TID, 11, 1),
                                                 struct.pack("<I4xII", minidump.TID, 11, code)))
    (listing,) = cairn.batch_json(["info threads"], program, tmp_path / "dump")
    assert listing["threads"][0].get("fault_address") == address


def test_breakpads_zeros_are_not_arms_status_and_floats(tmp_path):
    program, core, dump = dump_of("arm")
    registers = minidump.first_registers(core.read_bytes())
    dump = dump.replace(struct.pack("<18I", 0x40000002, *registers),
                        struct.pack("<18I", 0x40000006, *registers[:16], 0))
    (tmp_path / "dump").write_bytes(dump)
    commands = ["bt", "x/i $pc", "info registers cpsr d8"]
    *ours, named = cairn.batch_json(commands, program, tmp_path / "dump")
    *true, _ = cairn.batch_json(commands, "--sysroot", programs.sysroot("arm"), program, core)
    assert named["registers"] == {"cpsr": None, "d8": None}
    assert ours[0]["frames"][0]["position"] == true[0]["frames"][0]["position"]
    assert cairn.functions(ours[0]) == cairn.functions(true[0]) and ours[1:] == true[1:]


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_gcore_keeps_constants_that_were_changed_and_replaces_no_archive(tmp_path, build_id):
    archive = tmp_path / "notes.gz"
    archive.write_bytes(gzip.compress(b"precious"))
    program = programs.build("stubbed.c", flags=f"-g -Wl,--build-id={build_id}")
    done = cairn.batch(["start", "set var *(char *)leaf = 77", f"gcore {archive}",
                        f"gcore {tmp_path}/dump", f"gcore {tmp_path}/dump"], program, status=None)
    assert done.stderr.count("is not a core file") == 1
    assert gzip.decompress(archive.read_bytes()) == b"precious"
    assert "= 77 " in cairn.batch(["print *(char *)leaf"], program, tmp_path / "dump").stdout
