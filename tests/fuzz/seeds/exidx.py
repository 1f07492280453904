import struct

from . import counted

OPTIONS = ["-max_len=512"]


def seeds(fixtures):
    # An index of one entry, which points back at the table just before it.
    for table in ([0x8101B108, 0x8400B0B0, 0, 0], [0x100, 0x01C981A9, 0xB0B0B0B0, 0x0401FFFF,
                                                   0x00200800, 0]):
        index = struct.pack("<II", -0x40 & 0x7FFFFFFF, -4 * len(table) - 4 & 0x7FFFFFFF)
        yield counted(struct.pack(f"<{len(table)}I", *table), index)
    yield counted(b"", struct.pack("<4I", 0x7FFFFFF0, 0x80A8B0B0, 0x7FFFFFF0, 1))
