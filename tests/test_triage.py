"""cairn triage and cairn symbolize."""
import json
import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from rig import cairn, elf, programs

SOURCE = "triage_crashes.c"
IDENTIFIED = "-g -Wl,--build-id"


def crash(*arguments, arch="x86_64", flags=IDENTIFIED):
    return programs.crash(programs.build(SOURCE, arch, flags), *arguments, arch=arch)


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def triage(*arguments, **options):
    return lines(cairn.run("triage", "--json", *arguments, **options))


def test_a_row():
    program = programs.build(SOURCE, flags=IDENTIFIED)
    (row,) = triage(crash("null"))
    assert (row["core"], row["program"]) == (str(crash("null")), str(program))
    assert (row["signal"], row["fault_address"]) == ("SIGSEGV", "0x0")
    assert row["signature"] == "SIGSEGV in store < write_null < main"
    assert row["frames"] == cairn.batch_json(["bt"], crash("null"))[-1]["frames"]
    assert {module["path"]: module["build_id"] for module in row["modules"]}[str(program)] \
        == elf.build_id(program)


def test_causes(arch):
    assert triage(crash("handled", "2", arch=arch))[0]["cause"] == "null dereference"
    hows = ["null", "assert", "overflow", "jump"]
    rows = triage(*[crash(how, arch=arch) for how in hows])
    assert re.fullmatch(r"abort: .*check_balance: Assertion `balance > 100' failed\.",
                        rows[1].pop("cause"))
    assert [row.get("cause") for row in rows] \
        == ["null dereference", None, "stack overflow", "jump to a bad address"]
    assert [row["signature"] for row in rows] == [
        "SIGSEGV in store < write_null < main", "SIGABRT in check_balance < main",
        "SIGSEGV stack overflow in ping < pong", "SIGSEGV in ?? < jump < main"]


def test_causes_that_need_the_kernels_account():
    causes = [row["cause"] for row in triage(crash("divide"), crash("constant"), crash("raise"),
                                             crash("garbage"))]
    assert [cause.split()[0] for cause in causes] == ["integer", "write", "sent", "jump"]


def test_signatures_survive_depth_rebuilds_and_crash_handlers():
    rows = triage(crash("null", "1"), crash("null", "70"), crash("null", flags="-g -O2"),
                  crash("null", flags="-g -static"), crash("handled", "3"))
    assert {row["signature"].split(" in ")[1] for row in rows} == {"store < write_null < main"}
    rows = triage(*[crash("overflow", str(padding)) for padding in (0, 100, 200)])
    assert len({row["signature"] for row in rows}) == 1


@pytest.mark.parametrize("options", [[], ["--debug-file-directory=/nowhere"]])
def test_crashes_inside_the_runtime(options):
    program = programs.build("triage_runtime.cc")
    thrown, freed, measured = triage(*options, *[programs.crash(program, how)
                                                 for how in ("throw", "free", "measure")])
    assert thrown["cause"] == "abort: uncaught C++ exception"
    assert re.fullmatch(r"SIGABRT in std::vector.*::at < run_off_the_end < main",
                        thrown["signature"])
    assert freed["cause"].startswith("abort: free(): double free")
    assert freed["signature"] == "SIGABRT in free < free_twice < main"
    assert measured["signature"] \
        == f"SIGSEGV in {'libc.so.6' if options else 'strlen'} < measure < main"


def test_signatures_of_stripped_code_survive_randomised_addresses():
    rows = triage(*[crash(how, depth, flags="-s") for how in ("null", "assert") for depth in "12"])
    signatures = [row["signature"] for row in rows]
    assert signatures[0] == signatures[1] != signatures[2] == signatures[3]
    assert all(re.match(r"SIG\w+ in triage_crashes\+0x", signature) for signature in signatures)


@pytest.fixture
def fleet(tmp_path):
    folder = tmp_path / "fleet"
    (folder / "host 2").mkdir(parents=True)
    for name in "core.1", "core.10", "host 2/core":
        (folder / name).symlink_to(crash("null"))
    (folder / "core.2").write_bytes(b"disk full")
    elf.output("zstd", crash("assert"), "-o", folder / "core.0.zst")
    shutil.copy(programs.build(SOURCE, flags=IDENTIFIED), folder / "program")
    return folder


@pytest.mark.parametrize("jobs", [1, 3])
def test_one_bad_core_is_one_row(fleet, jobs):
    rows = triage("--jobs", jobs, fleet, fleet / "absent", status=1)
    assert [(os.path.relpath(row["core"], fleet), "error" in row) for row in rows] == [
        ("core.0.zst", False), ("core.1", False), ("core.2", True), ("core.10", False),
        ("host 2/core", False), ("absent", True)]


def test_groups_and_merging(fleet, tmp_path):
    report = cairn.run("triage", fleet, status=1).stdout
    assert re.findall(r"^(\d) cores? \(.*: (SIG\w+)", report, re.M) \
        == [("3", "SIGSEGV"), ("1", "SIGABRT")]
    assert "#1  write_null ()" in report and "core.2: Not a core" in report

    saved = cairn.run("triage", "--json", fleet, status=1).stdout
    assert cairn.run("triage", "--merge", input=saved).stdout == report
    merged = tmp_path / "merged"
    text = cairn.run("triage", "--merge", "--json", input=saved).stdout
    merged.write_text("\ufeff" + text.replace("\n", "\r\n\n"))
    assert [row.get("count") for row in triage("--merge", merged, merged)] == [6, 2, None, None]
    done = cairn.run("triage", "--merge", input=saved + saved[:50], status=1)
    assert done.stdout == report and "standard input:6: Not a JSON object" in done.stderr


def test_a_worker_that_hangs_or_dies_costs_one_row(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    rows = triage("--jobs=1", "--timeout=1", pipe, crash("null"), status=1)
    assert "Gave up" in rows[0]["error"]

    command = [cairn.CAIRN, "triage", "--json", "--jobs=1", pipe, crash("null"), crash("assert")]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process, open(pipe, "w"):
        worker = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
        os.kill(int(worker), signal.SIGSEGV)
        rows = [json.loads(line) for line in process.stdout]
    assert [row.get("signal") for row in rows] == [None, "SIGSEGV", "SIGABRT"]
    assert "died" in rows[0]["error"]


def test_a_program_that_kills_its_reader_costs_one_row(tmp_path):
    (tmp_path / "program").write_bytes(programs.build(SOURCE).read_bytes() + b"poison")
    environment = {**os.environ, "ASAN_OPTIONS": "verify_asan_link_order=0",
                   "LD_PRELOAD": programs.build("triage_preload.c", flags="-shared -fPIC")}
    rows = triage(tmp_path, crash("null"), env=environment, status=1)
    assert "error" in rows[0] and [row.get("signal") for row in rows] == [None, "SIGSEGV"]
    done = cairn.run("triage", "--symbols", tmp_path / "program", crash("null"), env=environment,
                     status=1)
    assert "died" in done.stderr


def test_nothing_stays_open_between_cores():
    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    rows = triage("--jobs=1", *[crash("assert")] * 100, preexec_fn=few_files)
    assert rows == rows[:1] * 100


@pytest.mark.parametrize("arguments", [
    ["triage"], ["triage", "--jobs", "0", "."], ["triage", "--jobs", "1.5", "."],
    ["symbolize", "--nonsense"], ["sample"], ["sample", "-p", "x"]])
def test_wrong_calls(arguments):
    assert "Usage: cairn" in cairn.run(*arguments, status=2).stderr


@pytest.fixture
def device(arch, tmp_path):
    """A stripped program's core and debug file."""
    (tmp_path / "parts").mkdir()
    built = programs.build(SOURCE, arch, f"{IDENTIFIED} -O2")
    stripped, debug = elf.split(built, tmp_path / "parts", arch)
    program = shutil.move(stripped, tmp_path / "program")
    return programs.crash(program, "handled", "2", arch=arch), debug


def without_methods(trace):
    """An ARM debug file holds CFI that the device did not have."""
    return {**trace, "frames": [{**frame, "method": None} for frame in trace["frames"]]}


def test_naming_later_gives_the_same_trace(device, tmp_path):
    core, debug = device
    saved = cairn.batch(["bt"], "--json", "-iex", "set debug-file-directory /nowhere", core).stdout
    assert "write_null" not in saved
    elf.file_by_build_id(debug, tmp_path / "debug")
    directories = f"{tmp_path}/debug:/usr/lib/debug"
    direct = cairn.batch_json(["bt"], "-iex", f"set debug-file-directory {directories}", core)[-1]
    assert cairn.functions(direct)[-5:] == ["store", *["write_null"] * 3, "main"]

    os.unlink(tmp_path / "program")
    named = cairn.run("symbolize", "--json", "--debug-file-directory", directories, input=saved)
    assert without_methods(lines(named)[-1]) == without_methods(direct)
    again = cairn.run("symbolize", "--json", tmp_path / "debug", input=named.stdout)
    assert again.stdout == named.stdout
    text = cairn.run("symbolize", "--symbols", tmp_path / "debug", input=saved).stdout
    assert f"store () at {SOURCE}:{programs.line_of(SOURCE, 'the null store')}" in text


def test_naming_a_triage_row_renews_its_signature(tmp_path):
    stripped, debug = elf.split(programs.build(SOURCE, flags=IDENTIFIED), tmp_path)
    saved = cairn.run("triage", "--json", programs.crash(stripped, "null")).stdout
    (row,) = lines(cairn.run("symbolize", "--json", debug, input=saved))
    assert row["signature"] == "SIGSEGV in store < write_null < main"

    other = programs.build(SOURCE, flags=f"{IDENTIFIED} -DBUILD_NUMBER=2")
    shutil.copy(other, stripped)
    done = cairn.run("symbolize", "--symbols", other, input=saved * 2)
    assert "write_null" not in done.stdout and done.stderr.count(elf.build_id(debug)) == 1
