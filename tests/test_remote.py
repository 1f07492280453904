"""Real stubs, over every kind of link."""
import os
import re
import select
import signal
import subprocess
import sys
import termios
import threading

import pytest

from rig import cairn, programs, relay, stubs, workspace

CRASH = ["crash", "middle", "main"]


def sample(arch="x86_64"):
    return programs.build("stubbed.c", arch)


def traces(address, commands=("continue", "bt"), *arguments, before=(), **options):
    objects = cairn.batch_json([*before, f"target remote {address}", *commands], *arguments,
                               **options)
    return [entry for entry in objects if "frames" in entry]


def crash_functions(address, *arguments, **options):
    (trace,) = traces(address, ["continue", "bt"], *arguments, **options)
    assert trace["end"] == "outermost" and all(frame["reliable"] for frame in trace["frames"])
    return cairn.functions(trace)


def test_backtrace_through_the_usual_stub(arch):
    with stubs.serve(arch, sample(arch)) as stub:
        assert crash_functions(stub.address, "--sysroot", programs.sysroot(arch),
                               sample(arch)) == CRASH


def test_ipv6():
    with stubs.gdbserver(sample(), host="::1") as stub:
        assert crash_functions(stub.address) == CRASH


def test_command_as_link():
    assert crash_functions(f"| echo 'Welcome - to the #1 board'; gdbserver - {sample()}") == CRASH


def test_serial_line_keeps_acknowledgements_and_takes_the_baud_rate():
    with stubs.gdbserver(sample()) as stub, relay.Relay(stub.address) as tap, \
            relay.serial_line(tap.address) as (path, line):
        assert crash_functions(path, before=["set serial baud 57600"]) == CRASH
        assert termios.tcgetattr(line)[4] == termios.B57600
        assert b"QStartNoAckMode" not in tap.requests


def test_lldb_server():
    with stubs.lldb_server(sample()) as stub:
        output = cairn.batch([f"target remote {stub.address}", "break middle", "continue", "step",
                              "continue", "bt"]).stdout
    assert "Breakpoint 1, middle" in output and "SIGSEGV" in output
    assert re.findall(r"^#\d.*?(\w+) \(", output, re.M) == CRASH


def test_valgrind():
    with stubs.valgrind(sample()) as stub:
        output = cairn.batch(["set remotetimeout 60", f"target remote {stub.address}", "continue",
                              "bt", "monitor v.info n_errs_found"], sample()).stdout
    assert re.findall(r"^#\d.*?(\w+) \(", output, re.M) == CRASH
    assert "n_errs_found 1" in output


@pytest.mark.parametrize("setting", ["pipeline auto", "pipeline off", "noack-packet off"])
def test_threads_and_their_names(setting):
    with stubs.gdbserver(sample(), "threads") as stub:
        output = cairn.batch([f"set remote {setting}", f"target remote {stub.address}", "continue",
                              "info threads", "thread apply all bt"]).stdout
    assert '"plain"' in output and '"café"' in output and "\x1b" not in output
    assert len(re.findall(r"^#\d.* worker \(", output, re.M)) == 3


@pytest.mark.parametrize("hidden", [
    (b"Z", b"z"), (b"vCont",), (b"X", b"P"), (b"qXfer:features",), (b"qXfer:threads",),
    (b"qXfer:libraries", b"vFile"), (b"qSupported",)], ids=lambda hidden: hidden[0].decode())
def test_stub_that_lacks_packets(hidden):
    program = programs.build("stubbed.c", flags="-g -no-pie")
    with stubs.gdbserver(program, "echo") as stub, \
            relay.Relay(stub.address, relay.hiding(*hidden)) as old:
        output = cairn.batch([f"target remote {old.address}", "break *leaf", "continue",
                              "set var $rdi = 0x23", "set var counter = 1", "x/2xb leaf", "bt",
                              "continue"], program).stdout
    assert re.findall(r"^#\d.*?(\w+) \(", output, re.M) == ["leaf", "main"]
    assert "0x55\t0x48" in output and "exited with code 44" in output


def test_memory_of_every_value_both_ways():
    expected = [(i + i // 256) % 256 for i in range(20000)]
    with stubs.gdbserver(sample()) as stub:
        output = cairn.batch([f"target remote {stub.address}", "continue",
                              "set var *(char (*)[9000])every_byte = "
                              "*(char (*)[9000])(every_byte + 10000)",
                              "x/20000ub every_byte"]).stdout
    seen = [int(word) for line in output.splitlines() if "<every_byte" in line
            for word in line.split(":")[1].split()]
    assert seen == expected[10000:19000] + expected[9000:]


def test_extended_remote_runs_twice_and_sends_only_changed_variables(monkeypatch):
    monkeypatch.setenv("HOST_ONLY", "private")
    with stubs.gdbserver_multi(env={"PATH": "/usr/bin:/bin"}) as stub:
        output = cairn.batch([f"target extended-remote {stub.address}", "break leaf",
                              "set environment GIVEN=1", "run echo GIVEN 'A B' HOST_ONLY",
                              "continue", "run crash", "bt"], sample()).stdout
        assert "<GIVEN=1><A B=><HOST_ONLY=>" in stub.output()
    assert "Breakpoint 1, leaf" in output and "exited with code 03" in output
    assert re.findall(r"^#\d.*?(\w+) \(", output, re.M) == CRASH


def test_a_variable_too_long_for_a_packet_is_refused():
    with stubs.gdbserver_multi() as stub:
        done = cairn.batch([f"target extended-remote {stub.address}",
                            "set environment LONG=" + "x" * 100_000, "run",
                            "unset environment LONG", "run"], sample(), status=None)
    assert "too long for the stub" in done.stderr and "SIGSEGV" in done.stdout


@pytest.mark.parametrize("extended", [False, True])
def test_attached_process_runs_on_without_breakpoints(extended):
    with stubs.Tethered([sample(), "spin"], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        with stubs.gdbserver_multi() if extended else \
                stubs.gdbserver_attached(process.pid) as stub:
            opening = [f"target extended-remote {stub.address}", f"attach {process.pid}"] \
                if extended else [f"target remote {stub.address}"]
            cairn.batch([*opening, "break usleep", "continue", "break exit",
                         "set var counter = -1"])
            assert process.wait(60) == 0


@pytest.mark.parametrize("call", ["fork", "vfork"])
@pytest.mark.parametrize("followed", ["parent", "child"])
@pytest.mark.parametrize("server", [stubs.gdbserver, stubs.lldb_server])
def test_the_process_not_followed_has_no_breakpoints(server, call, followed):
    with server(sample(), call) as stub:
        output = cairn.batch([f"target remote {stub.address}", f"set follow-fork-mode {followed}",
                              "break leaf", "continue", "continue"], sample()).stdout
        # lldb-server passes on what its programs print, while it has one.
        if server is stubs.gdbserver:
            stub.wait_for_output("child status 0x700")
        elif followed == "parent":
            assert "child status 0x700" in output
    assert output.count("Breakpoint 1, leaf") == 1
    assert ("exited normally" if followed == "parent" else "exited with code 07") in output


@pytest.mark.parametrize("server", [stubs.gdbserver, stubs.lldb_server])
def test_the_programs_own_breakpoint_instruction_is_a_signal(server):
    with server(sample()) as stub:
        output = cairn.batch([f"target remote {stub.address}", "set var *(char *)middle = 0xcc",
                              "continue", "print (char *)$pc - (char *)middle"], sample()).stdout
    assert "SIGTRAP" in output and "$1 = 1\n" in output


@pytest.mark.parametrize("server", [stubs.gdbserver, stubs.lldb_server])
@pytest.mark.parametrize("offset", [0, 1], ids=["on", "after"])
def test_a_breakpoint_does_not_hide_the_programs_own(server, offset):
    with server(sample()) as stub:
        output = cairn.batch([f"target remote {stub.address}", "set var *(char *)middle = 0xcc",
                              f"break *((char *)middle + {offset})", *["continue"] * (2 - offset),
                              "print (char *)$pc - (char *)middle"], sample()).stdout
    assert "SIGTRAP" in output and "$1 = 1\n" in output


def test_system_calls_caught_from_the_start_are_entered_before_they_return():
    with stubs.gdbserver(sample(), "spin") as stub:
        output = cairn.batch([f"target remote {stub.address}", "catch syscall clock_nanosleep",
                              *["continue"] * 3], sample()).stdout
    assert re.findall(r"\((call to|returned from) syscall", output) == [
        "call to", "returned from", "call to"]


def test_exec():
    with stubs.gdbserver(sample(), "exec") as stub:
        assert crash_functions(stub.address) == CRASH


def test_ctrl_c_stops_the_program(arch):
    with stubs.serve(arch, sample(arch), "spin") as stub:
        command = [cairn.CAIRN, "-nx", "-batch", "--sysroot", programs.sysroot(arch), sample(arch),
                   "-ex", f"target remote {stub.address}", "-ex", "continue",
                   "-ex", "set var counter = -1", "-ex", "continue"]
        with stubs.Tethered(command, stdout=subprocess.PIPE, text=True) as process:
            stub.wait_for_output("spinning")
            process.send_signal(signal.SIGINT)
            output = process.communicate(timeout=60)[0]
    assert "SIGINT" in output and "exited normally" in output


def test_monitor_and_packet_log():
    with stubs.gdbserver(sample()) as stub:
        done = cairn.batch([f"target remote {stub.address}", "set debug remote 1", "monitor help",
                            "maint packet qAttached", "compare-sections -r"], sample())
    assert "monitor commands" in done.stdout and 'received: "0"' in done.stdout
    assert re.search(r"Section \.text, range .*: matched", done.stdout)
    assert "[remote] Sending packet: qRcmd,68656c70" in done.stderr


def test_program_of_another_architecture_is_refused():
    with stubs.gdbserver(sample()) as stub:
        done = cairn.batch([f"target remote {stub.address}"], sample("arm"), status=1)
    assert "The target is i386:x86-64, but the program is for arm" in done.stderr


@pytest.mark.parametrize("command, message", [
    ("target remote", "Say where"), ("target remote |", "must follow"),
    ("target remote 127.0.0.1:99999", "HOST:PORT"), ("target remote ./absent", "No such file"),
    ("target remote ./notes", "neither a socket nor"), ("target remote /dev/null", "not a serial"),
    ("target remote | exit 1", "connection closed"), ("monitor help", "needs a stub"),
    ("load", "needs a stub"), ("info fault", "Cortex-M"), ("disconnect", "needs a stub")])
def test_mistakes_are_named(tmp_path, command, message):
    (tmp_path / "notes").write_text("kept")
    assert message in cairn.batch([command], status=1, cwd=tmp_path).stderr
    assert (tmp_path / "notes").read_text() == "kept"


def test_interrupt_that_a_breakpoint_overtook_does_not_reach_the_detached_process():
    stopped, overtaken = threading.Event(), threading.Event()

    def hold_the_stop(data):
        if b"swbreak:" in data and not stopped.is_set():
            stopped.set()
            overtaken.wait(60)
        return [data]

    with stubs.Tethered([sample(), "spin"], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        with stubs.gdbserver_attached(process.pid) as stub, \
                relay.Relay(stub.address, None, hold_the_stop) as link, \
                stubs.Tethered([cairn.CAIRN, "-nx", "-batch", "-ex",
                                f"target remote {link.address}", "-ex", "break usleep", "-ex",
                                "continue", "-ex", "set var counter = -1"]) as debugger:
            assert stopped.wait(60)
            debugger.send_signal(signal.SIGINT)
            assert select.select([link.debugger_side], [], [], 60)[0]
            overtaken.set()
            assert process.wait(60) == 0


def test_a_stub_does_not_outlive_a_killed_test():
    script = (f"from rig import stubs; stub = stubs.qemu_user('arm', '{sample('arm')}', 'spin'); "
              "print(stub.process.pid, flush=True); input()")
    with stubs.Tethered([sys.executable, "-c", script], cwd=workspace.TOP / "tests", text=True,
                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                        env={**os.environ, "TMPDIR": str(workspace.path())}) as test:
        with open(os.pidfd_open(int(test.stdout.readline()))) as stub:
            test.kill()
            assert select.select([stub], [], [], 60)[0]
