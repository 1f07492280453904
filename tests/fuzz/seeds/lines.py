from rig import dwarf

from . import ARCHES, counted, section

OPTIONS = ["-max_len=16384"]
SECTIONS = ["line", "info", "abbrev", "str", "line_str", "aranges", "ranges", "rnglists", "loc",
            "loclists", "addr", "str_offsets", "types"]
# The code lies within that of the target's file, which starts just above FUZZ_BASE.
LINK = "-O2 -no-pie -nostartfiles -Wl,-e,main,--section-start=.text=0x10400,-z,noseparate-code"


def seeds(fixtures):
    for arch, command in [("x86_64", "g++ -g -flto"), ("x86_64", "clang++ -x c++ -g"),
                          ("x86_64", "g++ -gdwarf-4 -fdebug-types-section"),
                          ("arm", "arm-linux-gnueabihf-gcc -gdwarf-3")]:
        program = dwarf.build(f"{command} {LINK}")
        yield bytes([ARCHES.index(arch)]) + counted(
            *(section(program, arch, f".debug_{name}") for name in SECTIONS))
