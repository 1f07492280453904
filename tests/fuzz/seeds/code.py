import struct

from . import ARCHES, section, small_program

OPTIONS = ["-max_len=768"]
THUMB = 0x20


def seeds(fixtures):
    builds = [("x86_64", "", 0), ("arm", "-marm", 0), ("arm", "-mthumb", THUMB), ("aarch64", "", 0)]
    for arch, flags, status in builds:
        code = section(small_program(arch, f"-O2 {flags}"), arch, ".text")[:760]
        for offset in range(0, len(code), 52):
            yield struct.pack("<BIH", ARCHES.index(arch), status, offset) + code
