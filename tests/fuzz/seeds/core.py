import gzip
import lzma
import shutil
import struct

from rig import programs

from . import small_program

OPTIONS = ["-max_len=32768"]
PT_LOAD, PT_NOTE = 1, 4


def shrunk(core):
    """A 64-bit core with only its notes and the ends of its segments, where the stack is."""
    table, count = struct.unpack_from("<Q16xH", core, 32)
    head, body = bytearray(core[:table + 56 * count]), b""
    for at in range(table, len(head), 56):
        kind, flags, offset, address, _, size, extent, _ = struct.unpack_from("<II6Q", core, at)
        data = core[offset:offset + size]
        if kind == PT_LOAD and flags & 2 and size > 4096:
            skipped = (size - len(data.lstrip(b"\0"))) & -64
            data, address, extent = data[skipped:], address + skipped, extent - skipped
        data = data[:4096 if kind == PT_NOTE else 1024]
        struct.pack_into("<II6Q", head, at, kind, flags, len(head) + len(body), address, 0,
                         len(data), extent, 4)
        body += data + bytes(-len(data) % 8)
    return bytes(head) + body


def seeds(fixtures):
    program = small_program("x86_64", "-g -O1")
    shutil.copy(program, fixtures)
    core = shrunk(programs.crash(program).read_bytes())
    yield from (core, core + b"\0", gzip.compress(core, mtime=0), lzma.compress(core))
    yield shrunk(programs.crash(small_program("aarch64"), arch="aarch64").read_bytes())
    yield programs.crash(small_program("arm"), arch="arm").read_bytes()[:16384]
