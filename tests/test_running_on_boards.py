"""Run control under real ARM kernels: through gdbserver, and with cairn's own ptrace there."""
import re
import shutil

import pytest

from rig import board, cairn, lockstep, programs

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("arch", ["arm", "aarch64"])]
STEPS = "run_steps.c"
TOUR = ["break main", "run", *["step"] * 24, "finish", "until", "tbreak atomics", "continue",
        "next", "next", "nexti", "stepi"]


def line(marker):
    return programs.line_of(STEPS, marker)


def scenes():
    """The program and its arguments, the commands, and what must be said, in that order."""
    return [
        ("run_steps", [f"break {line('/* leaps')}", "run", "next", "tbreak locals", "continue",
                       "next", "watch local", "hbreak main", *["continue"] * 4],
         ["lands here", "New value = 2", "New value = 3", "Watchpoint 3 deleted", "normally"]),
        ("run_steps timed 4000", [f"break {line('under the timer')}", "run", "continue", "step",
                                  "stepi", "finish", "next", "print half(5)", "info breakpoints",
                                  "delete", "continue"],
         ["total -= 1", "= 2.5", "already hit 2 times", "normally"]),
        ("run_steps signalled", ["run", "tbreak half", "continue", "print ticks", "continue"],
         ["received signal SIGUSR1", "= 1000", "normally"]),
        ("run_threads count 4 25", ["break hit", "ignore 1 1000", "run", "info breakpoints"],
         ["normally", "already hit 100 times"]),
        ("run_process vfork", ["break in_both", "catch vfork", "run", "continue", "up",
                               "print status", "continue"],
         ["vforked process", "in_both (n=10)", "= 512", "normally"]),
        ("run_process exec", ["break in_both", "run", "catch syscall exit_group", "c", "c"],
         ["executing new program", "in_both (n=1)", "call to syscall exit_group", "code 02"]),
    ]


def assert_says(output, phrases):
    assert re.search(".*".join(map(re.escape, phrases)), output, re.S), output


@pytest.fixture
def share(arch, tmp_path):
    for source in (STEPS, "run_process.c", "run_threads.c"):
        shutil.copy(programs.build(source, arch), tmp_path)
        shutil.copy(programs.SOURCES / source, tmp_path)
    return tmp_path


def test_through_gdbserver(arch, share):
    def transcript(debugger, words, commands):
        return lockstep.transcript(debugger, commands, share / words.split()[0],
                                   address=running.next_stub(), sysroot=board.sysroot(arch))

    invocations = ["run_steps"] * 2 + [words for words, _, _ in scenes()]
    with board.gdbservers(arch, [f"/share/{words}" for words in invocations], share) as running:
        lockstep.assert_same(*(transcript(debugger, "run_steps", TOUR)
                               for debugger in (cairn.CAIRN, "gdb-multiarch")))
        for words, commands, phrases in scenes():
            assert_says(transcript(cairn.CAIRN, words, commands), phrases)


def test_through_ptrace(arch, share):
    shutil.copytree(board.bundle(arch), share / "bundle")
    script = "cp -r /share/bundle /tmp; cd /share\n"
    for number, (words, commands, _) in enumerate(scenes()):
        options = " ".join(f"-ex '{command}'" for command in ["directory /share", *commands])
        script += f"/tmp/bundle/cairn -nx -batch {options} --args ./{words} >{number} 2>&1\n"
    (share / "script").write_text(script)
    board.run(arch, "sh /share/script; true", share)
    for number, (_, _, phrases) in enumerate(scenes()):
        assert_says((share / str(number)).read_text(), phrases)


def test_a_denied_attach_names_the_owner_or_yama(arch, share):
    shutil.copytree(board.bundle(arch), share / "bundle")
    (share / "script").write_text("""
        cp -r /share/bundle /tmp; chmod -R a+rX /tmp/bundle; cd /
        attach="/tmp/bundle/cairn -nx -batch -p" user="nsenter -S 1000 -G 1000"
        scope=/proc/sys/kernel/yama/ptrace_scope
        sleep 600 & roots=$!
        users=$($user sh -c 'sleep 600 >&- & echo $!')
        $user $attach $roots
        echo 1 >$scope; $user $attach $users
        echo 0 >$scope; $user $attach $users && echo allowed
        echo 3 >$scope; $attach $roots
        kill $roots $users""")
    assert_says(board.run(arch, "sh /share/script", share), [
        "it belongs to user 0, and you are user 1000", "kernel.yama.ptrace_scope is 1",
        "allowed", "Yama forbids all tracing"])


def test_signals_that_are_held_for_an_attached_process_all_arrive(arch, share):
    program = shutil.copy(programs.build("run_signals.c", arch), share)
    stop = f"break run_signals.c:{programs.line_of('run_signals.c', 'all are queued')}"
    endings = ["continue", "detach"]
    script = "".join(
        f"(until [ -e /share/{ending} ]; do sleep 0.1; done; echo) | "
        f"/share/run_signals queue wait >/tmp/{ending} & "
        f"until [ -s /tmp/{ending} ]; do sleep 0.1; done; "
        f"gdbserver --once --attach :$PORT $!; wait; echo {ending}: $(cat /tmp/{ending}).; "
        for ending in endings)
    with board.Board(arch, f"{script} true", share) as running:
        for ending in endings:
            cairn.batch([f"target remote {running.next_stub()}", stop,
                         f"shell touch {share / ending}", "continue",
                         *["print mask_queued(1)"] * 3, "handle SIG34 nostop noprint", ending],
                        "--sysroot", board.sysroot(arch), program, status=None)
        running.wait()
        arrived = [values.split() for values in re.findall(r": ready (.*)\.", running.output())]
    # On 32-bit ARM the thread runs between its signals, and may meanwhile take a later one.
    assert list(map(sorted if arch == "arm" else list, arrived)) == [list("1234")] * 2
