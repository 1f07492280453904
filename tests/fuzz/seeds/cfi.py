from . import ARCHES, counted, section, small_program

OPTIONS = ["-max_len=2048"]
NAMES = [".eh_frame_hdr", ".eh_frame", ".gcc_except_table", ".debug_frame"]


def seeds(fixtures):
    for number, arch in enumerate(ARCHES):
        for flags in ("-O2", "-O0 -g -fno-asynchronous-unwind-tables -fno-unwind-tables -Wl,-N"):
            program = small_program(arch, flags)
            parts = [section(program, arch, name) for name in NAMES]
            yield bytes([number]) + counted(*parts)
            yield bytes([number]) + counted(b"", *parts[1:])
