OPTIONS = ["-max_len=4096"]

DESCRIPTION, THREADS, LIBRARIES, MEMORY_MAP = "\0\1\2\3"
HEAD = '<?xml version="1.0"?><!DOCTYPE target SYSTEM "gdb-target.dtd">'


def registers(bits, *names):
    return "".join(f'<reg name="{name}" bitsize="{bits}"/>' for name in names)


DOCUMENTS = [
    f'{DESCRIPTION}{HEAD}<target><architecture>arm</architecture><osabi>GNU/Linux</osabi>'
    f'<xi:include href="core.xml"/></target>\1<feature>{registers(32, "r0", "r13", "pc")}'
    '<reg name="cpsr" bitsize="32" regnum="25"/><reg name="d0" bitsize="128" offset="16"/>'
    "</feature>",
    f'{DESCRIPTION}<target><feature name="org.gnu.gdb.arm.m-profile">'
    f'{registers(32, "sp", "pc", "xPSR", "psp")}</feature></target>',
    f'{DESCRIPTION}<target>{registers(64, "x28", "fp", "sp", "pc", "cpsr")}{registers(256, "z0")}'
    "</target>",
    f'{DESCRIPTION}<target>{registers(64, "rsp", "rip", "rflags")}</target>',
    f"{DESCRIPTION}<target><architecture> i386:x86-64 </architecture></target>",
    f'{THREADS}<threads><thread id="p1.1" core="0" name="a&amp;\xff&#xe000;"/>'
    '<thread id="2">Name: b, State: Running</thread><thread id="p3.4"/></threads>',
    f'{LIBRARIES}<!DOCTYPE list [<!ENTITY lib "/lib">]><library-list-svr4 main-lm="0x10">'
    '<library name="&lib;/caf\xc3\xa9" lm="0x1" l_addr="0x2" l_ld="3"/></library-list-svr4>',
    f'{MEMORY_MAP}<memory-map><memory type="flash" start="0" length="0x400"><property '
    'name="blocksize">0x20</property></memory><memory type="rom" start="0x400" length="16"/>'
    '<memory type="ram" start="0x20000000" length="0xffffffffffffffff"/></memory-map>']


def seeds(fixtures):
    return (document.encode("latin-1") for document in DOCUMENTS)
