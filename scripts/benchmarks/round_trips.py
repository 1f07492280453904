"""Round trips and bytes between a debugger and gdbserver on the emulated armhf board."""
import contextlib
import json
import os
import socket
import subprocess
from typing import IO, Callable, Iterator, Sequence

from debian_root import rig_cache

from .harness import PROGRAMS, TOP, Bench, Table, Word, call, check

BOARD = TOP / "scripts/board"
STEPPED = TOP / "tests/programs/stubbed.c"
RIGS = rig_cache()  # the harness moves the cache directory, and empties it
COMPILER = "arm-linux-gnueabihf-gcc"
Debugger = Callable[..., list[Word]]


class Board:
    """Serves one gdbserver after another on a forwarded port."""

    def __init__(self, port: int, output: IO[str]) -> None:
        self.port, self.output = port, output

    def session(self, debugger: Debugger, before: Sequence[str], commands: Sequence[str],
                *arguments: Word) -> tuple[int, int, str]:
        """The round trips, the bytes, and what the debugger printed."""
        check(any("Listening on port" in line for line in self.output), "the board stopped")
        with subprocess.Popen([TOP / "scripts/slowlink", "0", str(self.port), "2"], text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE) as link:
            try:
                assert link.stderr
                opening = f"target remote {link.stderr.readline().strip()}"
                options = [word for command in before for word in ("-iex", command)]
                printed = call(*debugger([opening, *commands], *options, *arguments))
                counts = json.loads(link.communicate(timeout=60)[0])
            finally:
                link.kill()
        return counts["round_trips"], counts["bytes_to_stub"] + counts["bytes_from_stub"], printed


@contextlib.contextmanager
def boot(bench: Bench, servers: Sequence[str]) -> Iterator[Board]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    threads = bench.compile(PROGRAMS / "threads.c", compiler=COMPILER).relative_to(bench.work)
    script = [f"/share/{threads} 15 5 wait >/tmp/parked & THREADS=$!",
              "sleep 9999 | lua5.4 -i >/tmp/prompt & LUA=$!",
              "until grep -q parked /tmp/parked && grep -q '>' /tmp/prompt; do sleep 1; done",
              *(f"gdbserver --once {server.format(f':{port}')}" for server in servers)]
    with subprocess.Popen([BOARD, "armhf", "run", "--share", bench.work, "--port", str(port),
                           "--timeout", "1200", "--", "; ".join(script)],
                          stdout=subprocess.PIPE, text=True, errors="replace") as process:
        try:
            assert process.stdout
            yield Board(port, process.stdout)
        finally:
            process.terminate()


def run(bench: Bench) -> Iterator[Table]:
    def gdb(commands: Sequence[str], *arguments: Word) -> list[Word]:
        return bench.gdb(commands, *arguments, program="gdb-multiarch")

    os.environ["CAIRN_RIG_CACHE"] = str(RIGS)
    sysroot = [f"set sysroot {call(BOARD, 'armhf', 'sysroot').strip()}"]
    threads = bench.compile(PROGRAMS / "threads.c", compiler=COMPILER)
    stepped = bench.compile(STEPPED, "-g -O0", COMPILER)
    line = 1 + STEPPED.read_text().split("a plain line")[0].count("\n")
    servers = ["--attach {} $THREADS", *["--attach {} $LUA"] * 2,
               *[f"{{}} /share/{stepped.relative_to(bench.work)}"] * 2]
    results = []
    bench.empty_cache()
    with boot(bench, servers * 2) as board:
        for debugger in (bench.cairn, gdb):
            rows = [board.session(debugger, sysroot, ["thread apply all bt", "detach"], threads),
                    *(board.session(debugger, [], ["bt", "detach"]) for _ in range(2))]
            reach = [f"break {STEPPED.name}:{line}", "continue"]
            base = board.session(debugger, sysroot, [*reach, "kill"], stepped)
            moved = board.session(debugger, sysroot, [*reach, "next", "kill"], stepped)
            check("the line after" in moved[2], "`next` did not reach the next line")
            results.append([*rows, (moved[0] - base[0], moved[1] - base[1], "")])
    check(results[0][0][2].count(" in worker (") == 15, "cairn did not reach every worker")
    check(all("lua_pcallk" in row[2] for row in results[0][1:3]), "cairn did not reach lua_pcallk")

    table = Table("Round trips to a board",
                  "gdbserver on the emulated armhf board, counted by `scripts/slowlink`. The first "
                  "three rows include connecting and detaching.",
                  ["Session", "cairn, round trips", "cairn, KB", "GDB, round trips", "GDB, KB"])
    names = ["`thread apply all bt`, 16 threads, local sysroot",
             "`bt` of idle lua5.4, no program or sysroot, first time", "The same, second time",
             "`next` from a breakpoint over a plain line"]
    for name, ours, theirs in zip(names, *results):
        table.add(name, *(cell for trips, size, _ in (ours, theirs)
                          for cell in (f"{trips:,}", f"{size / 1000:,.1f}")))
    yield table
