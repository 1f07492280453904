"""An editor's stack requests, over GDB/MI and DAP, beside GDB."""
import json
import re
from pathlib import Path
from typing import Iterator, Optional

from benchmarks.harness import PROGRAMS, PYTHON, Bench, Table, check, ratio

GDB_LIMIT = 5


def mi_script(threads: int, page: Optional[int]) -> str:
    frames = f" 0 {page - 1}" if page else ""
    return "-thread-info\n" + "".join(
        f"-stack-list-frames --thread {number}{frames}\n" for number in range(1, threads + 1))


def dap_script(program: Path, core: Path, threads: int, page: Optional[int]) -> str:
    requests: list[tuple[str, dict[str, object]]] = [
        ("initialize", {}), ("attach", {"program": str(program), "coreFile": str(core)}),
        ("configurationDone", {}), ("threads", {})]
    requests += [("stackTrace", {"threadId": number, "levels": page or 0})
                 for number in range(1, threads + 1)]
    bodies = (json.dumps({"seq": number, "type": "request", "command": name, "arguments": given})
              for number, (name, given) in enumerate(requests, 1))
    return "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies)


def mi_addresses(output: str) -> list[int]:
    stacks = "".join(re.findall(r"^\^done,stack=.*", output, re.M))
    return [int(address, 16) for address in re.findall(r'\baddr="(\w+)"', stacks)]


def agrees(ours: str, theirs: str, page: Optional[int]) -> bool:
    """Whether the frames are GDB's, but for tail calls, of which it finds fewer."""
    tail_calls = {int(address, 16) for address
                  in re.findall(r'\baddr="(\w+)"[^}]*kind="tail-call"', ours)}

    def same(mine: list[int], gdbs: list[int]) -> bool:
        left, right = ([it for it in stack if it not in tail_calls] for stack in (mine, gdbs))
        # On a full page, GDB's reach further.
        return left == (right[:len(left)] if len(mine) == page else right)

    mine, gdbs = ([mi_addresses(line) for line in output.splitlines()
                   if line.startswith("^done,stack=")] for output in (ours, theirs))
    return len(mine) == len(gdbs) and all(map(same, mine, gdbs))


def dap_addresses(output: str) -> list[int]:
    return [int(address, 16)
            for address in re.findall(r'"instructionPointerReference":"(\w+)"', output)]


def run(bench: Bench) -> Iterator[Table]:
    small, threads, overflow = (bench.compile(PROGRAMS / f"{name}.c")
                                for name in ("small_abort", "threads", "overflow"))
    cases = [("small C program", small, bench.core(small), 1, None),
             ("python3.11", PYTHON, bench.core(PYTHON, PROGRAMS / "deep_abort.py"), 1, None),
             ("100 threads, 20 frames of each", threads, bench.core(threads, "99", "46"), 100, 20),
             ("stack overflow, the first 20 frames", overflow, bench.core(overflow), 1, 20),
             ("stack overflow, all 100,000 frames", overflow, bench.core(overflow), 1, None)]
    table = Table(
        "Stack requests from an editor", "Start, open a core, list the threads and ask for their "
        "frames, with an empty cache. GDB 13 has no DAP, so both are set beside its MI, whose "
        "frames must agree, but for tail calls that it misses. CPU ms.",
        ["Core", "GDB, MI", "cairn, MI", "cairn, DAP"])
    for name, program, core, count, page in cases:
        options = ["-nx", "-q", "--interpreter=mi3"]
        script = mi_script(count, page)
        gdb = bench.time(["gdb", "-iex", "set auto-load off", *options, program, core],
                         stdin=script, limit=GDB_LIMIT)
        mi = bench.time([bench.program, *options, program, core], stdin=script)
        dap = bench.time([bench.program, "-nx", "--interpreter=dap"],
                         stdin=dap_script(program, core, count, page))
        ours = mi_addresses(mi.output)
        check(ours and ours == dap_addresses(dap.output), f"{name}: MI and DAP differ")
        check(not gdb.finished or agrees(mi.output, gdb.output, page), f"{name}: GDB differs")
        table.add(name, gdb, *(f"{timing} ({ratio(gdb, timing)})" for timing in (mi, dap)))
    yield table
