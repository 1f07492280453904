"""Ask each debugger for the stacks of a list of cores."""
import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Callable, Iterator, NamedTuple, Optional

TOP = Path(__file__).resolve().parents[2]


class Frame(NamedTuple):
    pc: int
    marked: bool = False  # as unreliable


class Answer(NamedTuple):
    frames: list[Frame]
    complete: bool = False  # it claims to have reached the outermost frame


class Question(NamedTuple):
    debugger: Optional[str]  # its executable, if not the usual one
    root: str
    program: str
    cores: list[str]


def output_of(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, errors="replace",
                          stdin=subprocess.DEVNULL).stdout


def ask_cairn(question: Question) -> Iterator[Answer]:
    for core in question.cores:
        try:
            output = output_of(question.debugger or f"{TOP}/build/cairn", "-nx", "--batch",
                               "--json", "--sysroot", question.root, "-ex", "bt",
                               question.program, core)
            trace = json.loads(output.splitlines()[-1])
            yield Answer([Frame(int(frame["pc"], 16), not frame["reliable"])
                          for frame in trace["frames"]
                          if frame["kind"] not in ("inline", "tail-call")],
                         trace["end"] == "outermost")
        except (ValueError, LookupError):
            yield Answer([])


GDB_SCRIPT = """
import json
pcs = []
try:
    frame = gdb.newest_frame()
    while frame and len(pcs) < 200:
        if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
            pcs.append(frame.pc())
        frame = frame.older()
except gdb.error:
    pass
print("STACK", json.dumps(pcs))
"""

LLDB_SCRIPT = """
import json, lldb
lldb.debugger.HandleCommand("platform select remote-linux --sysroot " + json.dumps({root!r}))
for core in {cores!r}:
    target = lldb.debugger.CreateTarget({program!r})
    thread = target.LoadCore(core).GetThreadAtIndex(0)
    frames = [frame for frame in map(thread.GetFrameAtIndex, range(200))
              if frame.IsValid() and not frame.IsInlined() and not frame.IsArtificial()]
    print("STACK", json.dumps([frame.GetPC() for frame in frames]))
    lldb.debugger.DeleteTarget(target)
"""


def run_script(script: str, command: Callable[[str], list[str]]) -> Iterator[Answer]:
    with tempfile.NamedTemporaryFile("w", suffix=".py") as file:
        file.write(script)
        file.flush()
        output = output_of(*command(file.name))
    for line in re.findall(r"^STACK (.*)", output, re.M):
        yield Answer([Frame(pc) for pc in json.loads(line)])


def ask_gdb(question: Question) -> Iterator[Answer]:
    for core in question.cores:  # a process each, since some versions keep stale memory
        yield from run_script(GDB_SCRIPT, lambda script: [
            question.debugger or "gdb-multiarch", "-nx", "-batch",
            "-iex", f"set sysroot {question.root}", "-iex", "set backtrace past-main on",
            "-x", script, question.program, core])


def ask_lldb(question: Question) -> Iterator[Answer]:
    return run_script(LLDB_SCRIPT.format(**question._asdict()), lambda script: [
        question.debugger or "lldb", "-x", "-b", "-o", f"script exec(open({script!r}).read())"])


def ask_eu_stack(question: Question) -> Iterator[Answer]:
    for core in question.cores:
        output = output_of(question.debugger or "eu-stack", "-q", "--sysroot", question.root,
                           "--core", core, "-e", question.program)
        yield Answer([Frame(int(pc, 16)) for pc in re.findall(r"^#\d+ +(\w+)", output, re.M)])


DEBUGGERS: dict[str, Callable[[Question], Iterator[Answer]]] = {
    "cairn": ask_cairn, "gdb": ask_gdb, "lldb": ask_lldb, "eu-stack": ask_eu_stack}
