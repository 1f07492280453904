"""Real RSP stubs for a test. Each is a context manager whose `address` suits `target remote`.

gdbserver and qemu-user listen on every interface when given a port, so neither is given one.
"""
import json
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from rig import programs, workspace


class Tethered(subprocess.Popen):
    """A process that ends, with its group, on leaving the `with` block or if the test is killed.

    The group's leader waits on a pipe from us, which closes however we die.
    """

    def __init__(self, command, **options):
        self.leader = subprocess.Popen(["/bin/sh", "-c", "read _; kill -KILL 0"],
                                       stdin=subprocess.PIPE, process_group=0)
        super().__init__(list(map(str, command)), process_group=self.leader.pid, **options)

    def __exit__(self, *error):
        self.leader.communicate()
        self.kill()
        super().__exit__(*error)


class Stub:
    """Ends its process on leaving the `with` block."""

    def __init__(self):
        self.folder = tempfile.TemporaryDirectory(prefix="stub-")  # short enough for a socket
        self.log = Path(self.folder.name) / "log"
        self.log.touch()
        self.address = f"{self.folder.name}/socket"
        self.process = None

    def start(self, command, **options):
        with open(self.log, "ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = Tethered(command, **{"cwd": self.folder.name, **streams, **options})
        return self

    def wait_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            ended = self.process and self.process.poll() is not None
            assert condition() or not ended and time.monotonic() < deadline, self.output()
            time.sleep(0.01)
        return self

    def wait_for_socket(self):
        def listening():
            lines = Path("/proc/net/unix").read_text(errors="replace").splitlines()
            return any(line.endswith(self.address) and " 00010000 " in line for line in lines)

        return self.wait_until(listening)

    def wait_for_output(self, text):
        return self.wait_until(lambda: text in self.output())

    def output(self):
        """What the stub and its program have printed so far."""
        return self.log.read_text(errors="replace")

    def wait(self):
        """Wait for the stub to end by itself; return its exit status."""
        return self.process.wait(timeout=120)

    def close(self):
        if self.process:
            self.process.__exit__(None, None, None)
        self.folder.cleanup()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class PipedStub(Stub):
    """A stub that talks on its standard streams, started for the first connection to a port."""

    def __init__(self, command, host="127.0.0.1", **options):
        super().__init__()
        six = ":" in host
        self.listener = socket.create_server(
            (host, 0), family=socket.AF_INET6 if six else socket.AF_INET)
        self.port = self.listener.getsockname()[1]
        self.address = f"[{host}]:{self.port}" if six else f"{host}:{self.port}"
        self.thread = threading.Thread(target=self.serve, args=(command, options))
        self.thread.start()

    def serve(self, command, options):
        try:
            connection, _ = self.listener.accept()
        except OSError:  # closed before anyone came
            return
        with connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.start(command, stdin=connection, stdout=connection, **options)

    def wait(self):
        self.thread.join()
        return super().wait()

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.thread.join()
        self.listener.close()
        super().close()


def gdbserver(program, *arguments, flags=(), **options):
    """gdbserver on a loopback TCP port, with a native program stopped at its first instruction."""
    return PipedStub(["gdbserver", "--once", *flags, "-", program, *arguments], **options)


def gdbserver_attached(pid, **options):
    return PipedStub(["gdbserver", "--once", "--attach", "-", pid], **options)


def gdbserver_multi(**options):
    """gdbserver with no program, for `target extended-remote`."""
    return PipedStub(["gdbserver", "--once", "--multi", "-"], **options)


def qemu_user(arch, program, *arguments, flags=(), **options):
    """qemu-user on a Unix socket. Give cairn `--sysroot programs.sysroot(arch)`."""
    stub = Stub()
    command = [*programs.emulator(arch), *flags, "-g", stub.address, program, *arguments]
    return stub.start(command, **options).wait_for_socket()


def serve(arch, program, *arguments, **options):
    """The usual stub for an architecture: gdbserver natively, otherwise qemu-user."""
    if arch == "x86_64":
        return gdbserver(program, *arguments, **options)
    return qemu_user(arch, program, *arguments, **options)


def qemu_system(machine, firmware=None, flags=()):
    """A Cortex-M machine, halted at reset."""
    stub = Stub()
    image = ["-kernel", firmware] if firmware else []
    return stub.start(["qemu-system-arm", "-M", machine, "-nodefaults", "-display", "none", "-S",
                       *image, *flags, "-gdb", f"unix:{stub.address},server=on,wait=off"]
                      ).wait_for_socket()


def lldb_server(program, *arguments):
    stub = Stub()
    command = ["lldb-server", "gdbserver", f"unix://{stub.address}", "--", program, *arguments]
    return stub.start(command).wait_for_socket()


def valgrind(program, *arguments):
    """Valgrind, waiting before the program's first instruction; `address` runs vgdb."""
    stub = Stub()
    prefix = f"--vgdb-prefix={stub.folder.name}/vgdb"
    stub.start(["valgrind", "--vgdb-error=0", prefix, program, *arguments])
    stub.address = f"| vgdb {prefix} --max-invoke-ms=0 --pid={stub.process.pid}"
    return stub.wait_for_output("target remote |")


class SlowLink(Tethered):
    """scripts/slowlink in front of a stub. Connect to `address`, then call `counts`."""

    def __init__(self, stub_address, round_trip_ms=2):
        super().__init__(
            [workspace.TOP / "scripts/slowlink", "0", stub_address.removeprefix("127.0.0.1:"),
             str(round_trip_ms)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.address = self.stderr.readline().strip()

    def counts(self):
        """packets, round_trips and bytes, once the connection has ended."""
        counts = json.loads(self.communicate(timeout=120)[0])
        return {**counts, "bytes": counts["bytes_to_stub"] + counts["bytes_from_stub"]}
