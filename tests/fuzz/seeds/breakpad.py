from rig import cairn

from . import ARCHES, small_program

OPTIONS = ["-max_len=8192"]


def seeds(fixtures):
    for number, arch in enumerate(ARCHES):
        lines = cairn.run("dump-syms", small_program(arch, "-g -O2")).stdout.splitlines()
        yield bytes([number]) + "\n".join(lines[2:]).encode()
    yield (b"\0PUBLIC m 10 0 a b\r\nSTACK CFI INIT 10 9 .cfa: $rbp -8 + ^ 16 + .ra: .undef\r\n"
           b"STACK CFI 11 .ra: 8 .cfa + ^ $rbx: $rsp 16 @ 2 * $rsp: .cfa 4 -")
