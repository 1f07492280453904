"""The emulated ARM boards of scripts/board. Mark tests that use them slow.

Architectures are named as elsewhere in the tests: "arm" and "aarch64".
"""
import socket
import subprocess

from rig import stubs, workspace

SCRIPT = workspace.TOP / "scripts/board"
NAMES = {"arm": "armhf", "aarch64": "arm64"}
TIMEOUT = 900


def sysroot(arch):
    """This machine's copy of the board's root file system."""
    return subprocess.check_output([SCRIPT, NAMES[arch], "sysroot"], text=True).strip()


def bundle(arch):
    """A folder with cairn, built for the board, and its libraries."""
    build = workspace.BUILD / f"cross-{NAMES[arch]}"
    workspace.once(("bundle", arch), lambda _: subprocess.run(
        [workspace.TOP / "scripts/cross-build", NAMES[arch], build, "--enable-werror",
         "CFLAGS=-O1"], check=True))
    return build / "bundle"


def command_line(arch, command, share, ports=(), cpu=None):
    return [SCRIPT, NAMES[arch], "run", "--timeout", str(TIMEOUT),
            *(["--share", share] if share else []), *(["--cpu", cpu] if cpu else []),
            *[f"--port={port}" for port in ports], "--", command]


def run(arch, command, share=None, status=0, cpu=None):
    """Boot, run a shell command with the folder `share` at /share, and return its output."""
    done = subprocess.run(command_line(arch, command, share, cpu=cpu), capture_output=True,
                          text=True, errors="replace")
    assert done.returncode == status, f"status {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Board(stubs.Stub):
    """A board running a shell command, in which $PORT is forwarded from `address`."""

    def __init__(self, arch, command, share=None):
        super().__init__()
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.listens = 0
        sysroot(arch)  # the first use builds it, which outlasts any wait
        self.start(command_line(arch, f"PORT={self.port}; {command}", share, [self.port]))

    def next_stub(self):
        """Wait until one more gdbserver is listening; return its address."""
        self.listens += 1
        self.wait_until(lambda: self.output().count("Listening on port") >= self.listens)
        return self.address

    def close(self):
        self.process.terminate()  # lets the script remove its folder
        self.process.wait()
        super().close()


def gdbservers(arch, invocations, share=None):
    """One boot that serves each "PROGRAM ARG..." in turn; call `next_stub` before each."""
    return Board(arch, "; ".join(f"gdbserver --once :$PORT {words}" for words in invocations),
                 share)
