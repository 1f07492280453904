"""Put the same commands to cairn and to GDB, and take each command's answer apart."""
import os
import re
import subprocess

from rig import cairn, programs

# Where GCC is too old for C23, Clang compiles the inputs that need it, as it does cairn.
NEW_GCC = int(subprocess.check_output(["gcc", "-dumpversion"]).split(b".")[0]) >= 16
C23_COMPILER = "gcc" if NEW_GCC else "clang"

MARK = "@@@"


def _answers(command, commands, arguments):
    words = [word for line in commands for word in ("-ex", rf'printf "{MARK}\n"', "-ex", line)]
    done = subprocess.run([*command, "-nx", "-batch", *words, *map(str, arguments)],
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, timeout=300,
                          stderr=subprocess.STDOUT, env={**os.environ, "LC_ALL": "C.UTF-8"})
    output = done.stdout.decode()
    parts = output.split(MARK + "\n")[1:]
    assert done.returncode in (0, 1) and len(parts) == len(commands), \
        f"exit status {done.returncode} at {commands[len(parts) - 1][:200]}\n{output[-3000:]}"
    # Errors in one debugger alone would otherwise shift every later history number.
    return [re.sub(r"^\$\d+ = ", "", part.rstrip("\n").replace(", \n", ",\n")) for part in parts]


def of_cairn(commands, *arguments, arch="x86_64"):
    """What each command printed, errors included, without its history number."""
    root = [] if arch == "x86_64" else ["--sysroot", programs.sysroot(arch)]
    return _answers([cairn.CAIRN, *root], commands, arguments)


def of_gdb(commands, *arguments, arch="x86_64", printers=False):
    """The same. With `printers`, GDB uses the Python printers that come with libstdc++."""
    setup = ["set debug-file-directory /nonexistent", f"set sysroot {programs.sysroot(arch)}",
             "set auto-load off"]
    if printers:
        setup.append("python import sys; sys.path.insert(0, '/usr/share/gcc/python'); "
                     "import libstdcxx.v6; libstdcxx.v6.register_libstdcxx_printers(None)")
    return _answers(["gdb-multiarch", *[word for line in setup for word in ("-iex", line)]],
                    commands, arguments)


def differences(commands, ours, expected):
    """Each command that was answered otherwise, laid out for a failure's message."""
    return "\n".join(f"{command}\n   cairn: {got[:1500]}\nexpected: {wanted[:1500]}"
                     for command, got, wanted in zip(commands, ours, expected) if got != wanted)


def check(table, *arguments, arch="x86_64"):
    """Assert the answers of (command, answer) pairs; "…" in an answer stands for anything."""
    commands = [command for command, _ in table]
    ours = of_cairn(commands, *arguments, arch=arch)
    expected = [got if re.fullmatch(".*".join(map(re.escape, wanted.split("…"))), got, re.S)
                else wanted for got, (_, wanted) in zip(ours, table)]
    assert not (report := differences(commands, ours, expected)), report


def compare(commands, *arguments, arch="x86_64", printers=False):
    """Assert that cairn answers every command as GDB does."""
    report = differences(commands, of_cairn(commands, *arguments, arch=arch),
                         of_gdb(commands, *arguments, arch=arch, printers=printers))
    assert not report, report
