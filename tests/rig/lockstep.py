"""Run one command script in cairn and in GDB, and reduce what each prints to its stops."""
import difflib
import re
import subprocess
from contextlib import nullcontext

from rig import cairn, programs, stubs

# How a program is reached: the architecture, and whether through a stub.
WAYS = {"ptrace": ("x86_64", False), "gdbserver": ("x86_64", True),
        "qemu-arm": ("arm", True), "qemu-aarch64": ("aarch64", True)}

MOVES = re.compile(r"(run|continue|step|next|stepi|nexti|finish|until|advance|signal|jump)\b")
STOP_LINES = re.compile(
    r"\d+\t|0x\w+\t|.* at \S+:\d+$|pc |\$\d+ = |Value|Old value|New value|Program |Hardware"
    r"|Watchpoint|Catchpoint|Temporary|Breakpoint|Dprintf|\[Inferior|say |\tbreakpoint already")


def essence(output):
    """The lines that tell of stops, without what differs from one run to the next."""
    lines = []
    for line in output.splitlines():
        line = re.sub(r"  \[.*\]$", "", line)
        if not STOP_LINES.match(line):
            continue
        if not line.startswith("pc "):
            line = re.sub(r"0x[0-9a-f]{7,}", "ADDRESS", line)
            line = re.sub(r"\((process \d+|Remote target)\)", "(process)", line)
            line = re.sub(r" \(\w+(@entry)?=.*\) at ", " (...) at ", line)
        lines.append(line)
    return lines


def script(commands, address, sysroot):
    """`run` stands for starting by whichever way; the PC is printed after each move."""
    lines = ["set debug-file-directory /nonexistent", "set breakpoint pending on"]
    if address:
        lines += [f"set sysroot {sysroot}", f"target remote {address}"]
    lines.append("echo BEGIN\\n")
    for command in commands:
        lines.append("continue" if address and command == "run" else command)
        if MOVES.match(command):
            lines.append('printf "pc %#lx\\n", (unsigned long)$pc')
    return [*lines, "echo END\\n", "kill"]


def transcript(debugger, commands, program, arguments=(), address=None, sysroot="/"):
    words = [word for line in script(commands, address, sysroot) for word in ("-ex", line)]
    done = subprocess.run([debugger, "-nx", "-batch", *words, "--args", program, *arguments],
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, timeout=300)
    assert done.returncode in (0, 1), done.stdout
    return done.stdout.partition("BEGIN\n")[2].partition("END\n")[0]


def session(way, commands, program, *arguments, debugger=cairn.CAIRN):
    """Everything that a debugger prints for the commands."""
    arch, remote = WAYS[way]
    with stubs.serve(arch, program, *arguments) if remote else nullcontext() as stub:
        return transcript(debugger, commands, program, arguments, stub and stub.address,
                          programs.sysroot(arch))


def assert_same(ours, theirs):
    assert any(line.startswith("pc ") for line in essence(theirs)), theirs
    difference = difflib.unified_diff(essence(theirs), essence(ours), "gdb", "cairn", lineterm="")
    assert essence(ours) == essence(theirs), "\n".join(difference)


def compare(way, commands, program, *arguments):
    """Check that cairn stops where GDB does; return what cairn printed."""
    gdb = "gdb" if WAYS[way][0] == "x86_64" else "gdb-multiarch"
    ours = session(way, commands, program, *arguments)
    assert_same(ours, session(way, commands, program, *arguments, debugger=gdb))
    return ours
