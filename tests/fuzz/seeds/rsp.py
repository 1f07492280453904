OPTIONS = ["-max_len=8192"]
MUTATIONS = 400

MAPS = "1000-3000 rw-p 00000000 00:00 0 [stack]\n3000-4000 rw-s 00000000 00:05 4 /dev/mem\n"
REGISTERS = "".join(f'<reg name="{name}" bitsize="32"/>' for name in ("r0", "sp", "pc"))
COMMON = {"QStartNoAckMode": "OK", "H": "OK", "D": "OK", "Z": "OK", "z": "OK", "P": "OK", "X": "OK",
          "vCont?": "vCont;c;C;s;S",
          "g": "00000000f01f000000010000030000010*<", "m": "1*<2*<",
          "qRcmd": "\3$O6869#2c$OK#9a"}
LINUX = {
    "qSupported": "PacketSize=1000;QStartNoAckMode+;multiprocess+;swbreak+;" + ";".join(
        f"qXfer:{name}:read+" for name in ("features", "threads", "auxv", "libraries-svr4",
                                           "exec-file", "siginfo")),
    "?": "T0bthread:p1.2;", "qAttached": "1",
    "qXfer:features:read:t": 'l<target><architecture>arm</architecture><osabi>GNU/Linux</osabi>'
                             '<xi:include href="core.xml"/></target>',
    "qXfer:features": f'l<feature>{REGISTERS}<reg name="cpsr" bitsize="32" regnum="25"/>'
                      '<reg name="d0" bitsize="128" offset="16"/></feature>',
    "qXfer:threads": 'l<threads><thread id="p1.1" name="a&amp;\xff"/><thread id="p1.2">Name: b'
                     "</thread></threads>",
    "qXfer:libraries": 'l<library-list-svr4><library name="/l" lm="0x1" l_addr="0x2" l_ld="0x3"/>'
                       "</library-list-svr4>",
    "qXfer:exec-file": "l/bin/program", "qXfer:auxv": "l\6\0\0\0\0\20\0\0",
    "qXfer:siginfo": "l\13" + "\0" * 127, "vFile:open": "F3",
    "vFile:fstat": "F40;" + "\0" * 35 + chr(len(MAPS)) + "\0" * 28,
    "vFile:pread:3,7f0,0": f"F{len(MAPS):x};{MAPS}", "vFile:pread:3,7f0": "F0;",
    "vFile:pread": f"F{len(MAPS):x};{MAPS}"}
PROBE = {
    "qSupported": "PacketSize=200;qXfer:features:read+;qXfer:memory-map:read+", "?": "S05",
    "qC": "QC1", "qfThreadInfo": "m1,2", "qsThreadInfo": "l", "qqemu.sstep": "0x7",
    "qXfer:features": f'l<target>{REGISTERS}<reg name="xpsr" bitsize="32"/></target>',
    "qXfer:memory-map": 'l<memory-map><memory type="flash" start="0" length="0x400"><property '
                        'name="blocksize">0x20</property></memory><memory type="ram" start="0x400"'
                        ' length="0x9000"/></memory-map>',
    "vFlash": "OK", "qCRC": "C1234", "vCont;": "T02watch:10;"}
GDBSERVER = {
    "qSupported": LINUX["qSupported"] + ";QNonStop+;QProgramSignals+;QPassSignals+;"
                                        "qXfer:siginfo:write+;vContSupported+",
    "QNonStop": "OK", "QP": "OK", "vCont;": "OK", "vStopped": "OK"}
OLD = {"?": "S05", "vCont?": "", "X": "", "M": "OK", "P": "", "G": "OK", "Z": "", "c": "X0b"}


def script(*tables):
    return "".join(f"{prefix}\2{reply}\1" for table in tables for prefix, reply in table.items()
                   ).encode("latin-1")


def notice(stop):
    """The reply to a resume in non-stop mode, and then the news of a stop."""
    payload = f"Stop:{stop}"
    return f"\4\3$OK#9a%{payload}#{sum(payload.encode()) % 256:02x}"


def seeds(fixtures):
    signal, trap = "T2ethread:p1.2;", "T05swbreak:;thread:p1.1;"
    for first, second in ((trap, signal), (signal, "T05fork:p3.3;thread:p1.1;"),
                          ("T05vfork:p3.3;thread:p1.1;", signal), (signal, "N"),
                          ("T05fork:p4.4;thread:p1.1;", "T05exec:2f61;thread:p1.1;"),
                          (signal, "X09;process:1")):
        yield script({"vCont;": notice(first)}, {"vStopped": "\4" + second},
                     {"vCont;": notice(signal)}, GDBSERVER, LINUX, COMMON)
    yield script({"vCont;": notice(trap)[:-2] + "zz"}, GDBSERVER, LINUX, COMMON)
    for stop in ("T05swbreak:;thread:p1.1;", "T05vfork:p3.3;thread:p1.1;", "T05fork:p4.4;",
                 "T05exec:2f61;thread:p1.1;", "W00;process:1",
                 "T05reason:watchpoint;description:31;"):
        yield script({"vCont;": stop}, LINUX, COMMON)
    yield script({"vCont;c:": "Fwrite,1,1000,4", "F": "T02", "qSymbol::": "qSymbol:61"}, PROBE,
                 COMMON)
    yield script(PROBE, COMMON)
    yield script(OLD, COMMON)
