"""What the topics share: making inputs, timing commands and laying out tables."""
import os
import platform
import re
import resource
import shutil
import signal
import statistics
import subprocess
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Literal, Optional, Sequence, Union

from debian_root import cached, rig_cache

TOP = Path(__file__).resolve().parents[2]
PROGRAMS = Path(__file__).resolve().parent / "programs"
PYTHON = Path("/usr/bin/python3.11")
EU_STACK = "0.194"  # older ones take time quadratic in the number of frames

Word = Union[str, Path]


class BenchError(Exception):
    """An input could not be made, a command failed, or two tools disagreed."""


def check(condition: object, complaint: str) -> None:
    if not condition:
        raise BenchError(complaint)


def call(*command: Word, cwd: Optional[Path] = None) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", cwd=cwd,
                          stdin=subprocess.DEVNULL)
    check(done.returncode == 0, f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def find_eu_stack(given: Optional[str]) -> str:
    def is_recent(program: str) -> bool:
        version = shutil.which(program) and re.search(r"\d\.\d+", call(program, "--version"))
        return bool(version and version[0] >= EU_STACK)

    def fetch(home: Path) -> None:
        call("micromamba", "create", "-q", "-y", "-p", home, "-c", "conda-forge",
             f"elfutils={EU_STACK}")

    if is_recent(given or "eu-stack"):
        return os.path.abspath(shutil.which(given or "eu-stack") or "")
    check(not given and shutil.which("micromamba"),
          f"eu-stack {EU_STACK} or later is needed: name one with --eu-stack, or put micromamba in "
          "PATH to have conda-forge's fetched")
    return str(cached("elfutils", EU_STACK, fetch) / "bin/eu-stack")


def figure(value: float) -> str:
    return f"{value:.1f}" if value < 20 else f"{value:,.0f}"


@dataclass
class Timing:
    """Medians, in ms and MB, and what the last run printed."""
    cpu: float
    wall: float
    memory: float
    output: str
    errors: str
    finished: bool

    def __str__(self) -> str:
        return figure(self.cpu) if self.finished else f"over {figure(self.cpu)}"


def ratio(peer: Timing, ours: Timing) -> str:
    """How many times less CPU time we took."""
    return f"{'' if peer.finished else 'over '}{figure(peer.cpu / ours.cpu)}x"


def wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, 100, break_on_hyphens=False)


@dataclass
class Table:
    title: str
    method: str
    columns: Sequence[str]
    rows: list[Sequence[object]] = field(default_factory=list)

    def add(self, *cells: object) -> None:
        self.rows.append(cells)

    def __str__(self) -> str:
        rows = [self.columns, ["---"] * len(self.columns), *self.rows]
        return "\n".join([f"## {self.title}", "", wrapped(self.method), "",
                          *(f"| {' | '.join(map(str, row))} |" for row in rows)])


def batch_options(commands: Sequence[str]) -> list[str]:
    return ["-nx", "-batch", *(word for command in commands for word in ("-ex", command))]


class Bench:
    def __init__(self, cairn: Path, eu_stack: str, work: Path) -> None:
        self.program, self.eu_stack, self.work = cairn, eu_stack, work
        self.cache = work / "cache"
        work.mkdir(parents=True, exist_ok=True)
        os.environ["CAIRN_RIG_CACHE"] = str(rig_cache())  # it must not move with the next line
        os.environ["XDG_CACHE_HOME"] = str(self.cache)
        for name in ("DEBUGINFOD_URLS", "CAIRN_CACHE_MB"):
            os.environ.pop(name, None)
        self.timer = self.compile(PROGRAMS / "measure.c", "-O2")

    def describe(self) -> str:
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        peers = [call(tool, "--version").splitlines()[0] for tool in (self.eu_stack, "gdb")]
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
        return wrapped(
            f"Measured on {os.cpu_count()} cores of {model[1] if model else os.uname().machine} "
            f"with {memory:.0f} GiB, under {platform.freedesktop_os_release()['PRETTY_NAME']} and "
            f"Linux {os.uname().release.split('-')[0]}, beside {' and '.join(peers)}. Native "
            f"inputs are compiled by GCC {call('gcc', '-dumpfullversion').strip()}.")

    def cairn(self, commands: Sequence[str], *arguments: Word) -> list[Word]:
        return [self.program, *batch_options(commands), *arguments]

    def gdb(self, commands: Sequence[str], *arguments: Word, program: str = "gdb") -> list[Word]:
        """Without the scripts that some programs ship, which cairn would not run either."""
        return [program, "-iex", "set auto-load off", *batch_options(commands), *arguments]

    def folder(self, name: str, make: Callable[[Path], object]) -> Path:
        """A folder of inputs, which `make` fills on first use."""
        folder = self.work / re.sub(r"[^\w.-]+", "_", name)
        if not (folder / ".done").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            (folder / ".done").touch()
        return folder

    def compile(self, source: Path, flags: str = "-g -O2 -pthread", compiler: str = "gcc") -> Path:
        return self.folder(f"{source.name} {compiler} {flags}", lambda folder: call(
            compiler, source, "-o", folder / source.stem, *flags.split())) / source.stem

    def core(self, *command: Word) -> Path:
        """The core of a command that crashes; under qemu-user, that of the emulated program."""
        def allow_cores() -> None:
            limit = resource.getrlimit(resource.RLIMIT_CORE)[1]
            resource.setrlimit(resource.RLIMIT_CORE, (limit, limit))

        def make(folder: Path) -> None:
            emulated = str(command[0]).startswith("qemu-")
            if emulated:  # keeps the kernel from dumping the emulator too
                (folder / "core").mkdir()
            subprocess.run(command, cwd=folder, preexec_fn=allow_cores, capture_output=True)
            cores = list(folder.glob("qemu_*.core" if emulated else "core*"))
            check(cores, f"{command[0]} left no core; try `sysctl kernel.core_pattern=core`")
            cores[0].rename(folder / "dump")

        name = " ".join(str(word).removeprefix(str(self.work)).removeprefix(str(PROGRAMS))[-60:]
                        for word in command)
        return self.folder(f"core {name}", make) / "dump"

    def empty_cache(self) -> None:
        shutil.rmtree(self.cache, ignore_errors=True)

    def run_once(self, command: Sequence[Word], stdin: str = "", limit: float = 120,
                 statuses: Sequence[int] = (0,)) -> Timing:
        """A command that passes `limit` seconds of CPU time is stopped, and is not `finished`."""
        report, output, errors = (self.work / name for name in ("report", "output", "errors"))
        seconds = round(limit)
        with output.open("w") as out, errors.open("w") as err:
            status = subprocess.run(
                [self.timer, report, *command], input=stdin.encode(), stdout=out, stderr=err,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds)),
                cwd=self.work).returncode
        cpu, wall, kilobytes = map(float, report.read_text().split())
        stopped = status == 128 + signal.SIGKILL and cpu > 500 * seconds
        printed, complaints = (file.read_text(errors="replace") for file in (output, errors))
        check(stopped or status in statuses,
              f"{' '.join(map(str, command))} gave status {status}:\n{complaints[-2000:]}")
        return Timing(cpu, wall, kilobytes / 1024, printed, complaints, not stopped)

    def time(self, command: Sequence[Word], cache: Literal["empty", "filled"] = "empty",
             prepare: Optional[Callable[[], object]] = None, stdin: str = "", limit: float = 120,
             statuses: Sequence[int] = (0,)) -> Timing:
        """Run 3 to 15 times, or fewer if slow. `prepare` is called, untimed, before each."""
        runs: list[Timing] = []
        if cache == "filled":
            self.empty_cache()
            self.run_once(command, stdin, limit, statuses)
        while len(runs) < 15 and sum(run.cpu for run in runs) < (1500 if len(runs) < 3 else 500):
            if cache == "empty":
                self.empty_cache()
            if prepare:
                prepare()
            runs.append(self.run_once(command, stdin, limit, statuses))
        return Timing(statistics.median(run.cpu for run in runs),
                      statistics.median(run.wall for run in runs),
                      statistics.median(run.memory for run in runs),
                      runs[-1].output, runs[-1].errors, runs[-1].finished)
