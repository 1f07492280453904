from rig import programs

from . import ARCHES, small_program

OPTIONS = ["-max_len=32768"]


def seeds(fixtures):
    for arch in ARCHES:
        yield small_program(arch, "-g -O2").read_bytes()
        yield programs.build("freestanding.c", arch, "-O1 -shared -fPIC -nostdlib -funwind-tables "
                             "-Wl,-z,max-page-size=16,-z,noseparate-code").read_bytes()
    for flags in ("-gdwarf-2 -O1", "-gdwarf-4 -O2 -gz"):
        yield small_program("x86_64", flags).read_bytes()
    yield small_program("x86_64", "-g -O2", "clang").read_bytes()
