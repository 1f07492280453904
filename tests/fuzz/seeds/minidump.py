import shutil

from rig import minidump, programs

from . import ARCHES, small_program

OPTIONS = ["-max_len=8192"]


def seeds(fixtures):
    shutil.copy(small_program("x86_64", "-g -O1"), fixtures)
    for arch in ARCHES:
        program = small_program(arch, "-g -O1") if arch == "x86_64" else small_program(arch)
        dump = minidump.from_core(arch, program, programs.crash(program, arch=arch), 512)
        yield from (dump, dump + b"\0")
