"""Dump a guest as Linux would under the default coredump_filter."""
import struct
from pathlib import Path
from typing import NamedTuple

from accuracy import elf
from accuracy.guest import ARM, Guest

PAGE = 4096
NT_PRSTATUS, NT_PRPSINFO, NT_AUXV, NT_FILE = 1, 3, 6, 0x46494C45
SIGQUIT = 3  # which stands for a stop at any instruction


class Load(NamedTuple):
    start: int
    end: int
    flags: int
    data: bytes
    path: str
    offset: int


def words(guest: Guest, *values: int) -> bytes:
    return struct.pack(f"<{len(values)}{guest.unit}", *values)


def code_ranges(guest: Guest, start: int) -> list[range]:
    """The executable pages of the ELF file loaded at `start`, which qemu does not map as such."""
    head = guest.read(start, PAGE)
    if not head.startswith(b"\x7fELF"):
        return []
    loads = [segment for segment in elf.segments(head) if segment.kind == elf.PT_LOAD]
    bias = start - (loads[0].address & -PAGE)
    return [range((bias + load.address) & -PAGE, -(-(bias + load.address + load.size) & -PAGE))
            for load in loads if load.flags & elf.PF_X]


def read_loads(guest: Guest) -> list[Load]:
    maps = list(guest.mappings())
    code = [span for mapping in maps if mapping.path and not mapping.offset
            for span in code_ranges(guest, mapping.start)]
    cuts = {edge for span in code for edge in (span.start, span.stop)}
    loads = []
    for low, high, writable, offset, path in maps:
        edges = [low, *sorted(cut for cut in cuts if low < cut < high), high]
        relocated = any(other.start == high and other.writable for other in maps)
        for start, end in zip(edges, edges[1:]):
            is_code = any(start in span for span in code)
            at = offset + start - low
            if start <= guest.sp < end:
                start = max(start, (guest.sp & -PAGE) - PAGE)
            dirty = writable or not path or (relocated and not is_code)
            data = guest.read(start, end - start if dirty else PAGE if at == 0 else 0)
            flags = elf.PF_R | elf.PF_W * writable | elf.PF_X * is_code
            loads.append(Load(start, end, flags, data, path, at))
    return loads


def registers(guest: Guest) -> bytes:
    """The stub's registers, in the kernel's order."""
    if guest.arch is ARM:
        return guest.raw[:64] + guest.raw[-4:] + bytes(4)
    if guest.arch.lr:
        return guest.raw[:268] + bytes(4)
    flags = struct.unpack_from("<I", guest.raw, 136)[0]
    general = [guest.regs[i] for i in (15, 14, 13, 12, 6, 1, 11, 10, 9, 8, 0, 2, 3, 4, 5)]
    return words(guest, *general, 2**64 - 1, guest.pc, 0x33, flags, guest.sp, 0x2B, *[0] * 6)


def note(kind: int, body: bytes) -> bytes:
    return struct.pack("<III8s", 5, len(body), kind, b"CORE") + body + bytes(-len(body) % 4)


def notes(guest: Guest, loads: list[Load]) -> bytes:
    wide = guest.arch.word == 8
    status = bytearray(112 if wide else 72)
    status[0] = status[12] = SIGQUIT
    struct.pack_into("<I", status, 32 if wide else 24, guest.qemu.pid)
    info = bytearray(40 if wide else 28)
    struct.pack_into("<I", info, 24 if wide else 12, guest.qemu.pid)
    info += struct.pack("16s80s", Path(guest.command[0]).name[:15].encode(),
                        " ".join(guest.command)[:79].encode())
    files = [load for load in loads if load.path]
    ranges = [number for load in files for number in (load.start, load.end, load.offset // PAGE)]
    auxv = [number for pair in guest.auxv.items() for number in pair]
    return (note(NT_PRSTATUS, bytes(status) + registers(guest) + words(guest, 0))
            + note(NT_PRPSINFO, bytes(info)) + note(NT_AUXV, words(guest, *auxv, 0, 0))
            + note(NT_FILE, words(guest, len(files), PAGE, *ranges)
                   + b"".join(load.path.encode() + b"\0" for load in files)))


def program_header(wide: bool, kind: int, offset: int, load: Load, align: int) -> bytes:
    sizes = len(load.data), load.end - load.start
    if wide:
        return struct.pack("<II6Q", kind, load.flags, offset, load.start, 0, *sizes, align)
    return struct.pack("<8I", kind, offset, load.start, 0, *sizes, load.flags, align)


def dump(guest: Guest) -> bytes:
    wide, loads = guest.arch.word == 8, read_loads(guest)
    all_notes = notes(guest, loads)
    header_size, entry_size = (64, 56) if wide else (52, 32)
    out = (struct.pack("<4s3B9xHHI", b"\x7fELF", 1 + wide, 1, 1, 4, guest.arch.machine, 1)
           + words(guest, 0, header_size, 0)
           + struct.pack("<I3H6x", guest.arch.flags, header_size, entry_size, len(loads) + 1))
    at = header_size + entry_size * (len(loads) + 1)
    out += program_header(wide, elf.PT_NOTE, at, Load(0, 0, 0, all_notes, "", 0), 4)
    at = first = (at + len(all_notes) + PAGE - 1) & -PAGE
    for load in loads:
        out += program_header(wide, elf.PT_LOAD, at, load, PAGE)
        at += len(load.data)
    return (out + all_notes).ljust(first, b"\0") + b"".join(load.data for load in loads)
