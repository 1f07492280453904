"""The little that has to be known about ELF files, of either word size."""
import struct
from pathlib import Path
from typing import NamedTuple

PT_LOAD, PT_NOTE, PT_GNU_EH_FRAME, PT_ARM_EXIDX = 1, 4, 0x6474E550, 0x70000001
PF_X, PF_W, PF_R = 1, 2, 4
SHT_PROGBITS, SHT_NOBITS = 1, 8
TABLES = (b".eh_frame", b".ARM.ex", b".debug_frame")


class Segment(NamedTuple):
    at: range  # where its header lies in the file
    kind: int
    flags: int
    address: int
    size: int


def is_wide(image: bytes) -> bool:
    return image[4] == 2


def segments(image: bytes) -> list[Segment]:
    wide = is_wide(image)
    first, size, count = struct.unpack_from("<32xQ14xHH" if wide else "<28xI10xHH", image)
    found = []
    for at in range(first, first + size * count, size or 1):
        if wide:
            kind, flags, address, length = struct.unpack_from("<II8xQ16xQ", image, at)
        else:
            kind, address, length, flags = struct.unpack_from("<I4xI8xII", image, at)
        found.append(Segment(range(at, at + size), kind, flags, address, length))
    return found


def drop_tables(path: Path) -> None:
    """Erase the unwind tables of a file, if it is ELF, moving nothing else."""
    image = path.read_bytes()
    if not image.startswith(b"\x7fELF"):
        return
    result = bytearray(image)
    for segment in segments(image):
        if segment.kind in (PT_GNU_EH_FRAME, PT_ARM_EXIDX):
            result[segment.at.start:segment.at.stop] = bytes(len(segment.at))
    wide = is_wide(image)
    first, size, count, names = struct.unpack_from("<40xQ10x3H" if wide else "<32xI10x3H", image)
    section = struct.Struct("<II16xQQ" if wide else "<II8xII")
    strings = section.unpack_from(image, first + size * names)[2]
    for at in range(first, first + size * count, size or 1):
        name, kind, offset, length = section.unpack_from(image, at)
        if image.startswith(TABLES, strings + name) and kind != SHT_NOBITS:
            result[offset:offset + length] = bytes(length)
            result[strings + name + 1:strings + name + 4] = b"no_"
            struct.pack_into("<I", result, at + 4, SHT_PROGBITS)
    path.write_bytes(result)
