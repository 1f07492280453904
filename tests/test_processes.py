"""Launching, threads, forks and signals; and that a process comes to no harm."""
import os
import random
import re
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pexpect
import pytest

from rig import cairn, lockstep, programs, stubs

THREADS, PROCESS, SIGNALS = "run_threads.c", "run_process.c", "run_signals.c"
NATIVE = ["ptrace", "gdbserver"]


def threads(arch="x86_64"):
    return programs.build(THREADS, arch, "-g -pthread")


def process():
    return programs.build(PROCESS)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def status(pid, field):
    return re.search(rf"^{field}:\s*(\S+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1]


@contextmanager
def started(*command, **options):
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True, **options) as child:
        try:
            yield child
        finally:
            child.kill()


@contextmanager
def busy(count=3, signals=0):
    """A process whose threads keep calling `hit`, and which must end with the right result."""
    with started("nice", threads(), "busy", count) as child:
        assert child.stdout.readline() == "ready\n"
        yield child.pid
        child.terminate()
        assert child.communicate(timeout=120)[0] == f"right {signals}\n"


def read_until(debugger, text):
    assert any(text in line for line in debugger.stdout)


def test_arguments_environment_directory_and_redirections(tmp_path):
    (tmp_path / "in").write_text("some input\n")
    output = cairn.batch([
        f"set cwd {tmp_path}", "set environment COLOUR = deep red",
        "run describe 'two words' $COLOUR < in > out", "print $_exitcode"], process()).stdout
    assert "exited with code 03" in output and "$1 = 3" in output
    assert re.findall("<(.*)>", (tmp_path / "out").read_text())[:6] == [
        "two words", "deep", "red", "deep red", str(tmp_path), "some input"]


def test_words_after_args_reach_the_program_unchanged():
    words = ["", "a b", "it's", "$HOME", "*", "`id`;", "\\", "~"]
    output = cairn.batch(["unset environment COLOUR", "run"], "--args", process(), "describe",
                         *words, env={**os.environ, "COLOUR": "red"}).stdout
    assert re.findall("argument <(.*)>", output) == words and "variable <none>" in output


@pytest.mark.parametrize("setting, distinct", [("on", 1), ("off", 2)])
def test_address_randomization(setting, distinct):
    output = cairn.batch([f"set disable-randomization {setting}", "run describe", "run"],
                         process()).stdout
    assert len(set(re.findall("stack <(.*)>", output))) == distinct


@pytest.mark.parametrize("commands, complaint", [
    (["set cwd /nonexistent", "run"], "/nonexistent: No such file"),
    (["run < /nonexistent"], "During startup program exited with code")])
def test_a_failed_start_says_why(commands, complaint):
    assert complaint in cairn.batch(commands, process(), status=1).stderr


def test_the_terminal_goes_to_the_program_and_back_with_its_modes():
    arguments = ["-nx", "-q", "-ex", "break printf", "--args", str(process()), "converse"]
    with pexpect.spawn(str(cairn.CAIRN), arguments, timeout=120, encoding="utf-8") as terminal:
        def enter(keys, reply):
            terminal.send(keys)
            terminal.expect_exact(reply)
            return terminal.before

        terminal.expect_exact("(cairn) ")
        enter("run\n", "listening")
        assert "hidden" not in enter("hidden\n", "(cairn) ")
        assert "delete 1" in enter("delete 1\n", "(cairn) ")
        enter("continue\n", "heard 7, echo off")
        assert "received signal SIGINT" in enter("\x03", "(cairn) ")
        enter("continue\n", "Continuing.")
        enter("ab\n", "heard 3, echo off")
        assert "exited normally" in enter("q\n", "(cairn) ")
        enter("quit\n", pexpect.EOF)


def test_news_of_threads_and_processes_can_be_silenced_and_a_hook_runs_at_stops():
    output = cairn.batch([
        "set print thread-events off", "set print inferior-events off", "define hook-stop",
        "info program", "end", "break hit", "run count 1 1", "info inferiors", "kill"],
        threads()).stdout
    assert "It stopped at breakpoint 1." in output and str(threads()) in output
    assert "[New" not in output and "killed" not in output


def test_starti_stops_at_the_first_instruction():
    program = programs.build(PROCESS, flags="-g -fno-builtin -static")
    output = cairn.batch(["starti plain", "print $pc == _start", "stepi", "print $pc > _start",
                          "kill"], program).stdout
    assert "$1 = 1" in output and "$2 = 1" in output and "killed]" in output


def test_extended_remote_runs_twice_and_attaches():
    with stubs.gdbserver_multi() as stub, busy(1) as pid:
        output = cairn.batch([
            f"target extended-remote {stub.address}", f"set remote exec-file {threads()}",
            "break hit", "run count 1 1", "continue", "run count 1 2", "continue", "kill",
            f"attach {pid}", "continue", "detach"], threads()).stdout
    assert output.count("hit Breakpoint 1, hit") == 4 and output.count("exited normally") == 1


def count_hits(way, count, rounds):
    output = lockstep.session(way, ["break hit", "ignore 1 1000000", "run", "info breakpoints"],
                              threads(lockstep.WAYS[way][0]), "count", str(count), str(rounds))
    assert f"already hit {count * rounds} times" in output and "exited normally" in output
    return output


@pytest.mark.parametrize("way", NATIVE)
def test_no_simultaneous_hit_is_lost(way):
    output = count_hits(way, 8, 200)
    assert way != "ptrace" or output.count("[New LWP") == 8


@pytest.mark.slow
@pytest.mark.parametrize("way, rounds", [("ptrace", 1563), ("gdbserver", 160)])
def test_64_threads_and_an_exact_count(way, rounds):
    count_hits(way, 64, rounds)


@pytest.mark.parametrize("way", NATIVE)
def test_a_busy_breakpoint_keeps_its_count_across_stops_and_lost_registers(way):
    """Such a breakpoint borrows a debug register, until a halt or a watchpoint takes it back."""
    watches = [f"watch *(char *)&{name}" for name in ("done", "rounds", "main_thread", "environ")]
    output = lockstep.session(way, [
        "break hit", "run", *["continue 40"] * 6, *watches, "continue 40", "delete 2-5",
        "continue 1000000", "info breakpoints"], threads(), "count", "8", "50")
    assert "already hit 400 times" in output and "exited normally" in output


@pytest.mark.parametrize("way", NATIVE)
def test_each_reported_hit_is_a_real_one(way):
    output = lockstep.session(way, ["break hit", "run", *["continue"] * 12], threads(), "count",
                              "4", "3")
    hits = re.findall(r"Thread (\d+) .*hit Breakpoint 1, hit \(round=(\d)\)", output)
    assert len(set(hits)) == len(hits) == 12 and "exited normally" in output


@pytest.mark.parametrize("way", NATIVE)
def test_stepping_one_thread_while_the_others_hit_breakpoints(way):
    waits = programs.line_of(THREADS, "/* waits")
    output = lockstep.session(way, [
        "break hit", "ignore 1 1000000", f"tbreak {waits}", "run", "next 8", "info breakpoints"],
        threads(), "count", "4", "100")
    assert re.findall(r"^(\d+)\t", output, re.M) == [
        str(line) for line in [waits, waits - 1] * 4 + [waits + 1]]
    assert "already hit 400 times" in output


@pytest.mark.parametrize("way", NATIVE)
def test_hits_that_outlast_their_breakpoint_are_dropped(way):
    output = lockstep.session(way, ["break hit", "run", *["continue"] * 8, "delete", "continue"],
                              threads(), "count", "8", "9")
    assert "SIGTRAP" not in output and "exited normally" in output


def test_a_step_in_a_caught_system_call_lets_the_other_threads_run():
    with busy(1) as pid:
        output = cairn.batch(["catch syscall futex", "continue", "delete", "break hit", "stepi"],
                             "-p", pid).stdout
    assert "call to syscall futex" in output and "hit Breakpoint 2" in output


def test_a_breakpoint_for_one_thread_and_a_watch_for_all():
    with busy() as pid:
        output = cairn.batch(["break hit thread 3", *["continue"] * 5, "delete", "watch calls",
                              *["continue"] * 5, "set scheduler-locking on", "delete", "thread 2",
                              "set $before = calls", "stepi", "print calls - $before < 2"],
                             "-p", pid).stdout
    assert re.findall(r"Thread (\d) .* hit Breakpoint", output) == ["3"] * 5
    assert output.count("New value") == 5 and "$1 = 1" in output


@pytest.mark.parametrize("way", NATIVE)
def test_a_main_thread_that_exits_first(way):
    output = lockstep.session(way, ["break hit", "run", "backtrace", "next", "continue"],
                              threads(), "orphan")
    assert "in outlive" in output and "exited with code 07" in output


def test_attaching_after_the_main_thread_has_exited():
    with started(threads(), "orphan") as child:
        assert child.stdout.readline() == "alone\n"
        wait_until(lambda: status(child.pid, "State") == "Z")
        assert "in outlive" in cairn.batch(["backtrace"], "-p", child.pid).stdout
        with started(cairn.CAIRN, "-nx", "-batch", "-p", child.pid, "-ex", "continue") as debugger:
            debugger.stdout.readline()
            child.stdin.close()
            read_until(debugger, "exited with code 07")
        assert child.wait(120) == 7


@pytest.mark.parametrize("way", NATIVE)
@pytest.mark.parametrize("how, result", [("fork", 2 << 8), ("vfork", 2 << 8)])
def test_a_child_never_keeps_breakpoints(way, how, result):
    output = lockstep.session(way, [
        "break in_both", f"catch {how}", "break reap", "run", "continue", "continue", "up",
        "print status"], process(), how)
    assert re.search(rf"Catchpoint 2 \({how}ed process \d+\)", output)
    assert re.findall(r"in_both \(n=(\d+)\)", output) == ["10"] and f"$1 = {result}" in output


@pytest.mark.parametrize("way", NATIVE)
@pytest.mark.parametrize("how, hits", [("fork", 1), ("vfork", 2)])
def test_following_the_child(way, how, hits):
    output = lockstep.session(way, ["set follow-fork-mode child", "break in_both", "run",
                                    *["continue"] * hits], process(), how)
    assert re.findall(r"in_both \(n=(\d+)\)", output) == ["1"] * hits
    assert "exited with code 02" in output


@pytest.mark.parametrize("how", ["fork", "vfork"])
def test_a_caught_child_is_let_go_with_its_parent(how):
    with stubs.gdbserver(process(), how) as stub:
        cairn.batch([f"target remote {stub.address}", "break in_both", f"catch {how}", "continue",
                     "detach"], process())
        stub.wait_for_output("child status")
        assert "child status 512" in stub.output()


@pytest.mark.parametrize("how", ["fork", "vfork", "nested"])
def test_a_parent_that_is_left_never_keeps_breakpoints(how):
    output = cairn.batch(["set follow-fork-mode child", "break in_both if n == 10", f"run {how}"],
                         process()).stdout
    assert "child status 512" in output


def test_both_parents_of_nested_vforks_go_on_when_gdbserver_follows_the_child():
    with stubs.gdbserver(process(), "nested") as stub:
        output = cairn.batch([f"target remote {stub.address}", "set follow-fork-mode child",
                              "break in_both", "continue", "continue"], process()).stdout
        assert output.count("Attaching after") == 2 and "exited with code 02" in output
        stub.wait_for_output("child status 512")


@pytest.mark.parametrize("way", NATIVE)
def test_breakpoints_are_set_again_after_exec(way):
    output = lockstep.session(way, ["catch exec", "break in_both", "run", "continue", "continue"],
                              process(), "exec")
    assert f"(exec'd {process()})" in output and "in_both (n=1)" in output
    assert "exited with code 02" in output


@pytest.mark.parametrize("way", lockstep.WAYS)
@pytest.mark.parametrize("commands, stops, ticks", [
    (["run", "continue"], 1, 1000), (["run", "signal 0"], 1, 0),
    (["run", "signal SIGUSR1"], 1, 1000), (["handle SIGUSR1 nostop nopass", "run"], 1, 0),
    (["handle SIGUSR1 noprint", "run"], 0, 1000)])
def test_signal_handling(way, commands, stops, ticks):
    program = programs.build("run_steps.c", lockstep.WAYS[way][0])
    output = lockstep.session(way, ["break half", *commands, "print ticks"], program, "signalled")
    assert output.count("received signal SIGUSR1") == stops and f"$1 = {ticks}\n" in output


@pytest.mark.parametrize("ending", ["detach", "quit", "closed", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_an_attached_process_runs_on_whatever_ends_the_session(ending):
    with busy() as pid, started(cairn.CAIRN, "-nx", "-q", "-p", pid) as debugger:
        debugger.stdin.write("break hit\ncontinue\nnext\nnonesuch\necho stopped\\n\n")
        debugger.stdin.flush()
        read_until(debugger, "stopped")
        if ending.startswith("SIG"):
            debugger.send_signal(getattr(signal, ending))
        else:
            debugger.stdin.write("" if ending == "closed" else f"watch calls\n{ending}\n")
            debugger.stdin.close()
        debugger.wait(120)
        assert status(pid, "TracerPid") == "0"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGINT])
def test_a_signal_while_breakpoints_are_being_hit(number):
    commands = ["-ex", "break hit if round < 0", "-ex", 'dprintf hit,"say\\n"', "-ex", "continue"]
    with busy() as pid, started(cairn.CAIRN, "-nx", "-batch", "-p", pid, *commands) as debugger:
        read_until(debugger, "say")
        debugger.send_signal(number)
        assert ("received signal SIGINT" in debugger.stdout.read()) == (number == signal.SIGINT)


def test_signals_survive_a_detach():
    with busy(signals=5) as pid:
        send = f"shell kill -{int(signal.SIGRTMIN)} {pid}"
        assert "received signal SIG34" in cairn.batch([*[send] * 5, "continue"], "-p", pid).stdout


@pytest.mark.parametrize("ending", [["detach"], ["handle SIG34 nostop", "tbreak note", "continue"]])
def test_signals_that_end_function_calls_still_reach_the_program(ending):
    with busy(1, signals=3) as pid:
        send = [f"shell kill -{int(signal.SIGRTMIN)} {pid}", "print (int)getpid()"]
        done = cairn.batch([*send * 3, *ending], "-p", pid, status=1)
        assert done.stderr.count("received signal SIG34") == 3


@pytest.mark.parametrize("commands", [
    ["break hit", "watch calls", "print (int)getpid()", "hbreak hit"], ["thread 2", "stepi"],
    ["break hit", *["continue"] * 9]])
def test_a_process_survives_our_death_at_the_prompt(commands):
    with busy() as pid, started(cairn.CAIRN, "-nx", "-q", "-p", pid) as debugger:
        debugger.stdin.write("\n".join([*commands, "echo all done\\n\n"]))
        debugger.stdin.flush()
        read_until(debugger, "all done")
        debugger.kill()
        debugger.wait(120)


@pytest.mark.parametrize("ending", ["continue", "detach"])
@pytest.mark.parametrize("scene, marker, commands, expected", [
    ("fault", "faults", ["stepi 2"], "1 "),
    ("queue", "all are queued", ["print mask_queued(1)"] * 3, "1 2 3 4 "),
    ("queue", "all are queued", ["continue", "signal 0"], "2 3 4 "),
])
def test_a_signal_that_was_held_keeps_its_details(scene, marker, commands, expected, ending):
    program, line = programs.build(SIGNALS), programs.line_of(SIGNALS, marker)
    script = [f"break {SIGNALS}:{line}", "echo attached\\n", "continue", *commands,
              "handle SIG34 nostop noprint", ending]
    with started(program, scene) as child:
        assert child.stdout.readline() == "ready\n"
        with started(cairn.CAIRN, "-nx", "-batch", "-p", child.pid,
                     *[word for command in script for word in ("-ex", command)]) as debugger:
            read_until(debugger, "attached")
            assert child.communicate("\n", timeout=120)[0] == expected


def test_a_stopped_process_is_left_stopped():
    with busy() as pid:
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: status(pid, "State") == "T")
        assert "in main" in cairn.batch(["backtrace"], "-p", pid).stdout
        wait_until(lambda: status(pid, "State") == "T")
        os.kill(pid, signal.SIGCONT)


def test_a_call_in_a_thread_that_is_blocked_in_the_kernel():
    with started(process(), "describe") as child:
        wait_until(lambda: Path(f"/proc/{child.pid}/syscall").read_text().startswith("0 0x0 "))
        assert "$1 = 5" in cairn.batch(["print in_both(4)"], "-p", child.pid).stdout
        assert "input <late>" in child.communicate("late\n", timeout=120)[0]


@pytest.mark.parametrize("cycles", [30, pytest.param(1000, marks=pytest.mark.slow)])
def test_attach_and_detach_cycles(cycles, tmp_path):
    with busy() as pid:
        script = tmp_path / "script"
        script.write_text("break hit\n" + f"attach {pid}\ncontinue\nnext\ndetach\n" * cycles)
        output = cairn.run("-nx", "-batch", "-x", script, threads(), timeout=600).stdout
    assert output.count("detached]") == cycles <= output.count("hit Breakpoint 1")


@pytest.mark.parametrize("seeds", [range(8), pytest.param(range(8, 200), marks=pytest.mark.slow)])
def test_no_series_of_commands_harms_a_process_that_forks_and_signals(seeds):
    program = programs.build("run_churn.c", flags="-g -pthread")
    commands = [*["continue"] * 4, "continue 30", "next", "step", "stepi", "nexti", "finish",
                *[f"thread {number}" for number in range(1, 5)], "watch calls",
                "thread apply all print (int)getppid()", "tcatch fork", "tcatch vfork",
                "tcatch syscall", "tbreak vfork", "tbreak fork"]
    for chance in map(random.Random, seeds):
        script = [f"handle SIG34 {chance.choice(['stop', 'nostop', 'noprint'])}", "break hit",
                  *chance.choices(commands, k=chance.randrange(25))]
        with started(program) as child:
            assert child.stdout.readline() == "ready\n"
            cairn.batch(script, "-iex", "set debug-file-directory /nonexistent", "-p", child.pid,
                        status=None)
            child.terminate()
            assert child.communicate(timeout=120)[0] == "0 failures, 0 signals lost\n", script


def test_a_denied_attach_says_who_is_tracing():
    with busy(1) as pid, started(cairn.CAIRN, "-nx", "-q", "-p", pid) as first:
        wait_until(lambda: status(pid, "TracerPid") != "0")
        complaint = cairn.batch([], "-p", pid, status=1).stderr
        assert f"already traced by process {first.pid}" in complaint
        first.stdin.close()
        first.wait(120)


@pytest.mark.parametrize("way", NATIVE)
def test_a_generated_core_has_the_same_backtraces(way, tmp_path):
    core, keep = tmp_path / "dump", tmp_path / "keep"
    keep.write_text("precious")
    show = ["echo @", "backtrace 2", "print rounds", "echo @"]
    live = lockstep.session(way, ["break hit", "run", *show, f"gcore {core}", f"gcore {keep}"],
                            threads(), "count", "1", "9")
    assert "in work" in live and live.split("@")[1] == cairn.batch(show, core).stdout.split("@")[1]
    assert core.stat().st_mode & 0o077 == 0 and keep.read_text() == "precious"
    theirs = subprocess.run(["gdb", "-nx", "-batch", "-ex", "set debug-file-directory /nonexistent",
                             "-ex", "thread apply all bt", threads(), core],
                            capture_output=True, text=True).stdout
    assert "in work" in theirs and "in main" in theirs
