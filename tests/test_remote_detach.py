"""Events that come together under gdbserver, and the signals that must survive them."""
import contextlib
import functools
import os
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from rig import cairn, programs, relay, stubs

BREAK_AT_QUEUED = f"break run_signals.c:{programs.line_of('run_signals.c', 'all are queued')}"


def state(folder):
    return (folder / "stat").read_text().rpartition(") ")[2][0]


def debugging(address, script, program):
    return stubs.Tethered(
        [cairn.CAIRN, "-nx", "-batch", "-iex", "set debug-file-directory /none",
         "-iex", "set sysroot /", "-ex", f"target remote {address}",
         *[word for line in script for word in ("-ex", line)], program],
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


@pytest.fixture(params=["non-stop", "all-stop"])
def together(request):
    """cairn keeps to all-stop mode with a program that gdbserver says it has started."""
    as_started = relay.frame(b"0") if request.param == "all-stop" else relay.frame(b"1")
    return functools.partial(
        meet, from_stub=lambda data: [as_started if data == relay.frame(b"1") else data])


def meet(actions, commands, interrupt=False, leads_group=False, from_stub=None):
    """Every thread meets its event while gdbserver is frozen, so that it finds them all at once.

    Gives what the program then prints, or its fatal signal; cairn's output; and what cairn sent.
    """
    program = programs.build("run_together.c", flags="-g -pthread -Wl,-z,now")
    interrupted, sent = threading.Event(), []

    def note(data):
        sent.append(data)
        if data == b"\3" or interrupt and data.startswith(b"$vStopped"):
            interrupted.set()
        return [data]

    script = ["set var debugged = 1", *commands]
    with subprocess.Popen([program, *actions], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True, process_group=0 if leads_group else None) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            tasks = list(Path(f"/proc/{process.pid}/task").iterdir())
            with stubs.gdbserver_attached(process.pid) as stub, \
                    relay.Relay(stub.address, note, from_stub) as link, \
                    debugging(link.address, script, program) as debugger:
                assert process.stdout.readline() == "running\n"
                server = Path(f"/proc/{stub.wait_until(lambda: stub.process).process.pid}")
                stub.wait_until(lambda: state(server) == "S")  # it has finished resuming
                os.kill(stub.process.pid, signal.SIGSTOP)
                stub.wait_until(lambda: state(server) == "T")
                process.stdin.write("." * len(actions))
                process.stdin.flush()
                stub.wait_until(lambda: list(map(state, tasks)).count("t")
                                == len(actions) - actions.count("wait"))
                if interrupt:
                    debugger.send_signal(signal.SIGINT)
                    assert interrupted.wait(60)
                os.kill(stub.process.pid, signal.SIGCONT)
                output = debugger.communicate(timeout=60)[0]
                result = process.communicate(timeout=60)[0].strip()
        finally:
            process.kill()
    assert "warning" not in output and debugger.returncode in (0, 1)
    return result or -process.returncode, output, sent


@pytest.mark.parametrize("trap", ["break hit", "hbreak hit", "watch calls"])
@pytest.mark.parametrize("ending", [["detach"], ["delete", "continue"]], ids=["detach", "delete"])
def test_the_child_of_an_unreported_fork_keeps_no_traps(together, trap, ending):
    result, output, _ = together(["fork"] * 3, [trap, "catch fork", "continue", *ending])
    assert result == "0 failures, 0 signals" and output.count("forked process") == 1


def test_nor_does_it_after_many_other_traps_have_gone(together):
    others = [f"break *(char *)getaddrinfo + {offset}" for offset in range(140)]
    commands = [*others[:70], "break hit", *others[70:], "catch fork", "continue", "delete",
                "continue"]
    assert together(["fork"] * 2, commands)[0] == "0 failures, 0 signals"


@pytest.mark.parametrize("call", ["fork", "vfork"])
def test_nor_does_it_when_its_parent_is_left_for_another_child(together, call):
    commands = ["set follow-fork-mode child", "break hit", "continue", "detach"]
    result, output, _ = together([call] * 2, commands)
    assert result == "0 failures, 0 signals" and "Breakpoint 1, hit" in output


@pytest.mark.parametrize("stops", [1, 2, 3])
def test_signals_that_gdbserver_holds_or_has_queued_are_delivered(together, stops):
    result, output, _ = together(["signal"] * 3, [*["continue"] * stops, "detach"])
    assert result == "0 failures, 3 signals" and output.count("received signal") == stops


def test_discarding_one_signal_spares_another_of_its_number(together):
    commands = ["continue", "handle SIG34 nopass", "detach"]
    assert together(["signal"] * 2, commands)[0] == "0 failures, 1 signals"


@pytest.mark.parametrize("ending", ["detach", "continue"])
def test_signals_held_for_several_threads_need_no_interrupt(together, ending):
    steps = ["set scheduler-locking on", "thread 2", "call hit()", "thread 3", "call hit()"]
    result, output, sent = together(
        ["signal"] * 2, ["continue", *steps, "set scheduler-locking off", ending])
    assert result.startswith("0 failures") and output.count("received signal SIG34") == 2
    assert b"".join(sent).count(b";C2e:") == 2 and b"\3" not in sent


def test_a_fatal_signal_ends_the_process_and_the_detach_quietly(together):
    result, output, _ = together(["die"] * 2, ["continue", "detach"])
    assert result == signal.SIGUSR2 and "detached]" in output


@pytest.mark.parametrize("call", ["fork", "vfork"])
def test_a_signal_given_to_a_thread_in_a_fork_is_delivered(together, call):
    commands = ["catch " + call, "continue", "handle SIGUSR2 nostop", "signal SIGUSR2"]
    assert together([call, "wait"], commands)[0] == signal.SIGUSR2


@pytest.mark.parametrize("call", ["fork", "vfork"])
@pytest.mark.parametrize("place", range(3))
def test_a_parent_that_is_left_for_its_child_keeps_its_signals(together, place, call):
    commands = ["set follow-fork-mode child", "handle SIG34 nostop print", "continue"]
    actions = [call if at == place else "signal" for at in range(3)]
    result, output, _ = together(actions, commands)
    assert result == "0 failures, 2 signals" and "exited with code 05" in output


@pytest.mark.parametrize("call", ["fork", "vfork"])
@pytest.mark.parametrize("way", ["ptrace", "gdbserver"])
def test_a_signal_held_for_another_thread_stays_with_the_parent(way, call):
    program = programs.build("run_together.c", flags="-g -pthread -Wl,-z,now")
    script = ["set var debugged = 1", "break make_child", "continue", "set scheduler-locking on",
              "set var held = 0", "thread 3", "continue", "thread 2", "delete",
              "set follow-fork-mode child", "continue"]
    with stubs.Tethered([program, call, "late"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                        text=True) as process, contextlib.ExitStack() as cleanup:
        assert process.stdout.readline() == "ready\n"
        opening = f"attach {process.pid}" if way == "ptrace" else \
            f"target remote {cleanup.enter_context(stubs.gdbserver_attached(process.pid)).address}"
        process.stdin.write("..")
        process.stdin.flush()
        output = cairn.batch([opening, *script], program, timeout=60).stdout
        assert "received signal SIG34" in output and "exited with code 05" in output
        assert process.communicate(timeout=60)[0].endswith("0 failures, 1 signals\n")


@pytest.mark.parametrize("ending", ["continue", "detach"])
@pytest.mark.parametrize("scene, commands, expected", [
    ("fault", ["continue", "print mask_queued(1)"], "1 "),
    ("queue", ["continue", "signal 0"], "2 3 4 "),
    ("queue", ["continue", *["print mask_queued(1)"] * 2], "1 2 3 4 "),
    ("queue", ["continue", "stepi", "signal SIG34"], "1 -1 2 3 "),
    ("queue", [BREAK_AT_QUEUED, "continue", *["print mask_queued(1)"] * 3], "1 2 3 4 ")])
def test_a_signal_that_was_held_keeps_its_details(scene, commands, expected, ending):
    program = programs.build("run_signals.c")
    script = ["echo attached\\n", *commands, "handle SIG34 nostop noprint", ending]
    with stubs.Tethered([program, scene], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                        text=True) as process:
        assert process.stdout.readline() == "ready\n"
        with stubs.gdbserver_attached(process.pid) as stub, \
                debugging(stub.address, script, program) as debugger:
            assert "attached\n" in debugger.stdout
            assert process.communicate("\n", timeout=60)[0] == expected


@pytest.mark.parametrize("leads_group", [False, True])
def test_ctrl_c_stops_any_attached_process_and_spares_its_group(leads_group):
    program = programs.build("stubbed.c")
    with contextlib.ExitStack() as cleanup:
        def start(command, group):
            process = cleanup.enter_context(subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=group))
            cleanup.callback(process.kill)
            return process

        commands = [["cat"], [program, "spin"]][::-1 if leads_group else 1]
        leader = start(commands[0], 0)
        pair = [leader, start(commands[1], leader.pid)]
        other, process = pair[::-1 if leads_group else 1]
        process.stdout.readline()
        stub = cleanup.enter_context(stubs.gdbserver_attached(process.pid))
        link = cleanup.enter_context(relay.Relay(stub.address))
        script = ["continue", "set var counter = -1", "continue"]
        debugger = cleanup.enter_context(debugging(link.address, script, program))
        stub.wait_until(lambda: any(sent.startswith(b"vCont;") for sent in link.requests))
        debugger.send_signal(signal.SIGINT)
        assert "exited normally" in debugger.communicate(timeout=60)[0]
        assert other.communicate(b"alive", timeout=60)[0] == b"alive"


@pytest.mark.parametrize("spoil", [lambda data: data.replace(b"%Stop:T", b"%Stop:S"),
                                   lambda data: data.replace(b"%Stop:", b"?Stop:")],
                         ids=["checksum", "start"])
def test_a_damaged_notification_loses_no_event(spoil):
    commands = ["break hit", *["continue"] * 4]
    result, output, _ = meet(["hit", "hit", "signal"], commands,
                             from_stub=lambda data: [spoil(data)])
    assert result == "0 failures, 1 signals"
    assert (output.count("Breakpoint 1, hit"), output.count("received signal")) == (2, 1)


def test_a_lost_reply_to_a_childs_detach_does_no_harm():
    detaching = threading.Event()

    def note(data):
        if data.startswith(b"$D;"):
            detaching.set()
        return [data]

    def spoil(data):
        if detaching.is_set() and not spoilt and data.startswith(b"$"):
            spoilt.append(data)
            return [data[:-2] + b"zz"]
        return [data]

    spoilt, program = [], programs.build("stubbed.c")
    with stubs.gdbserver(program, "fork") as stub, relay.Relay(stub.address, note, spoil) as link:
        done = cairn.batch([f"target remote {link.address}", "break leaf", "continue", "continue"],
                           program, timeout=60)
        assert spoilt and "exited normally" in done.stdout and "status 0x700" in stub.output()


def test_lists_of_signals_are_in_order_and_lack_the_unknown_one():
    _, _, sent = meet(["hit"], ["handle all nostop noprint", "break hit", "continue"])
    lists = [[int(number, 16) for number in packet[:-3].partition(b":")[2].split(b";")]
             for packet in sent if packet.startswith((b"$QPassSignals", b"$QProgramSignals"))]
    assert len(lists) >= 2
    assert all(numbers == sorted(set(numbers)) and 143 not in numbers for numbers in lists)


@pytest.mark.parametrize("action, leads_group", [("hit", True), ("vfork", False)])
def test_an_interrupt_that_other_events_overtook(together, action, leads_group):
    """gdbserver's SIGINT reaches only a process that leads its group."""
    commands = ["break hit", "catch vfork", "continue", "detach"]
    result, _, _ = together([action] * 2, commands, interrupt=True, leads_group=leads_group)
    assert result == "0 failures, 0 signals"


@pytest.mark.parametrize("call", ["fork", "vfork"])
def test_a_session_that_begins_at_a_fork_lets_the_child_go(call):
    """An attach meets one only by chance, so here an earlier client has run the program to it."""
    program = programs.build("run_process.c")
    with stubs.gdbserver(program, call) as stub, relay.serial_line(stub.address) as (path, line):
        for request in (b"qSupported:multiprocess+;fork-events+;vfork-events+", b"vCont;c"):
            os.write(line, relay.frame(request))
            reply = b""
            while not relay.PACKET.search(reply):
                reply += os.read(line, 4096)
            os.write(line, b"+")
        assert b"fork:" in reply
        output = cairn.batch([f"target remote {path}", "continue"], "--sysroot", "/", program,
                             timeout=60).stdout
        assert "exited" in output and "child status 512" in stub.output()


def test_a_register_is_written_beside_one_that_is_unavailable():
    """ARM's gdbserver has no `P`, and gives a register that it cannot read as x's."""
    def to_stub(data):
        assert not (data.startswith(b"$G") and b"x" in data)
        if data.startswith(b"$G"):
            return [relay.frame(data[1:-3].removesuffix(b"0" * 8))]
        return relay.hiding(b"P")(data)

    def from_stub(data):
        asked = link.requests[-1:] == [b"g"] and data.startswith(b"$")
        return [relay.frame(data[1:-3] + b"x" * 8) if asked else data]

    program = programs.build("stubbed.c")
    with stubs.gdbserver(program) as stub, relay.Relay(stub.address, to_stub, from_stub) as link:
        output = cairn.batch(["set remote pipeline off", f"target remote {link.address}",
                              "set $r15 = 1234", "stepi", "print $r15"], program).stdout
    assert "$1 = 1234" in output and any(sent.startswith(b"G") for sent in link.requests)
