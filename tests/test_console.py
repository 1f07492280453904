"""The console on a real pseudo-terminal."""
import os
import re

import pexpect
import pytest

from rig import cairn, programs

PROMPT = "(cairn) "
PAGE_QUESTION = "--Type <RET> for more"


class Console:
    def __init__(self, state, arguments, rows=1000, **variables):
        environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", "INPUTRC": "/dev/null",
                       "XDG_STATE_HOME": str(state), **variables}
        self.child = pexpect.spawn(str(cairn.CAIRN), ["-nx", *map(str, arguments)], timeout=120,
                                   env=environment, encoding="utf-8", dimensions=(rows, 200))
        self.child.delaybeforesend = None
        self.greeting = self.until(PROMPT)

    def until(self, text):
        """What comes before the text, without escape sequences; `raw` keeps them."""
        self.child.expect_exact(text)
        self.raw = self.child.before
        return re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]|\r", "", self.raw)

    def type(self, keys, until=PROMPT):
        self.child.send(keys)
        return self.until(until)

    def finish(self, keys):
        self.type(keys, pexpect.EOF)
        return self.child.wait()


@pytest.fixture
def console(tmp_path):
    opened = []

    def start(*arguments, **options):
        program = programs.build("console_sample.c", flags="-g -O0 -pthread -Wl,--build-id")
        arguments = arguments or [program, programs.crash(program, "1000")]
        opened.append(Console(tmp_path, arguments, **options))
        return opened[-1]

    yield start
    for each in opened:
        each.child.close(force=True)


def test_a_core_opens_at_its_crash_and_errors_leave_the_prompt(console):
    session = console()
    assert "signal SIGILL" in session.greeting and "/* the bottom */" in session.greeting
    assert "Undefined command" in session.type("nonsense\n")
    assert "can't go down" in session.type("down\n")
    assert session.finish("\x04") == 0


def test_enter_repeats_or_goes_on(console):
    session = console()
    assert "#1 " in session.type("up\n") and "#2 " in session.type("\n")
    assert "1\t2" in session.type("x/2dw words\n") and "-3\t" in session.type("\n")
    assert "\n10\t" in session.type("list 1\n") and "\n20\t" in session.type("\n")
    session.type("echo once\\n\n")
    assert session.type("\n").strip() == ""
    session.type("define mine\nprint 7\nend\n")
    assert "$1 = 7" in session.type("mine\n") and "$2 = 7" in session.type("\n")
    session.type("define mine\ndont-repeat\nprint 8\nend\n")
    assert "$3 = 8" in session.type("mine\n") and session.type("\n").strip() == ""
    session.type("alias climb = up 2\n")
    assert "#4 " in session.type("climb\n") and "#6 " in session.type("\n")


def test_the_history_file_can_be_chosen(console, tmp_path):
    (tmp_path / "mine").write_text("p 1\np 2\np 3\n")
    session = console("-ex", f"set history filename {tmp_path}/mine", "-ex", "set history size 2")
    assert "$1 = 3" in session.type("\x1b[A\n") and session.finish("quit\n") == 0
    assert (tmp_path / "mine").read_text() == "p 3\nquit\n"


def test_tab_completes_commands_symbols_and_files(console, tmp_path):
    session = console()
    (tmp_path / "long-name").write_text("echo sourced\\n")
    assert "\nrip " in session.type("inf\tregis\trip\n")
    assert "greeting in section" in session.type("info symbol greeti\t\n")
    assert "sourced" in session.type(f"source {tmp_path}/lo\t\n")


def test_pasted_lines_run_in_turn(console):
    session = console()
    pasted = "p 1\rdefine two\r  p 2\rend\r\rtwo\r"
    assert re.findall(r"\$\d = \d", session.type(f"\x1b[200~{pasted}\x1b[201~\n")) == \
        ["$1 = 1", "$2 = 2"]


def test_ctrl_z_gives_the_terminal_back_and_fg_restores_the_line():
    shell = pexpect.spawn("dash", ["-i"], env={**os.environ, "PS1": "ready> "}, timeout=120,
                          encoding="utf-8")
    shell.delaybeforesend = None
    for keys, answer in [("", "ready> "), (f"{cairn.CAIRN} -nx\n", PROMPT), ("p 6 *", "p 6 *"),
                         ("\x1a", "ready> "), ("stty -a\n", " icanon"), ("fg\n", PROMPT + "p 6 *"),
                         ("8\x027\x04\n", "$1 = 42"), ("quit\n", "ready> ")]:
        shell.send(keys)
        shell.expect_exact(answer)
    shell.close(force=True)


def test_ctrl_c_ends_the_wait_for_a_command_file(console, tmp_path):
    session = console()
    os.mkfifo(tmp_path / "pipe")
    session.type(f"source {tmp_path}/pipe\n", "pipe")
    with open(tmp_path / "pipe", "w"):
        assert "Quit" in session.type("\x03")


def test_history_is_private_and_outlives_the_session(console, tmp_path):
    first = console()
    first.type("p 6 * 7\n")
    assert "$2 = 42" in first.type("\x1b[A\n") and first.finish("\x04") == 0
    second = console()
    assert "$1 = 42" in second.type("\x1b[A\n")
    second.type("set history save off\n")
    second.type("echo secret\n")
    assert "secret" not in (tmp_path / "cairn/history").read_text()
    for path in (tmp_path / "cairn", tmp_path / "cairn/history"):
        assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("variables, coloured", [
    ({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_colour_and_folding(console, variables, coloured):
    session = console(**variables)
    shown = session.type("bt\n")
    assert "repeat the 2 frames above" in shown and "#1001 " in shown
    assert bool(re.search(r"\x1b\[\d+m", session.raw)) == coloured


def test_paging(console):
    session = console(rows=20)
    session.type("set backtrace fold off\n")
    assert session.type("bt\n", PAGE_QUESTION).count("#") == 19
    assert "#19 " in session.type("\n", PAGE_QUESTION)
    assert "#" not in session.type("q\n")
    session.type("bt\n", PAGE_QUESTION)
    assert "#" not in session.type("\x03")
    session.type("bt\n", PAGE_QUESTION)
    assert "#1001 " in session.type("c\n")
    session.type("set pagination off\n")
    assert "#1001 " in session.type("bt\n")


def test_ctrl_c_drops_the_line_and_ends_a_loop(console):
    session = console()
    session.type("echo dropped", "dropped")
    assert "Quit" in session.type("\x03")
    assert "$1 = 1" in session.type("p 1\n")
    session.type("set pagination off\n")
    session.type("while 1\n", ">")
    session.type("p/x 255\n", ">")
    session.type("end\n", "0xff")
    session.type("\x03", "Quit")
    session.until(PROMPT)
    assert session.finish("quit 3\n") == 3


def test_ctrl_c_stops_a_program_and_quit_asks_first(console):
    session = console("--args", "sh", "-c", "echo up$((1 + 1)); read line")
    session.type("run\n", "up2")
    assert "SIGINT" in session.type("\x03")
    assert "__libc_start_main" in session.type("bt\n")
    assert "will be killed" in session.type("quit\n", "(y or n) ")
    assert "Not confirmed" in session.type("n\n")
    session.type("quit\n", "(y or n) ")
    assert session.finish("y\n") == 0


def test_leaving_the_pager_stops_a_program_that_prints_on(console):
    session = console(programs.build("editing.c"), "-tty", "/dev/null", "-ex", "set args spin",
                      "-ex", 'dprintf usleep,"tick\\n"', rows=10)
    session.type("run\n", PAGE_QUESTION)
    assert "received signal SIGINT" in session.type("q\n")


def test_a_breakpoint_that_is_not_left_pending_takes_no_number(console):
    session, question = console(), "future shared library load? (y or n) "
    assert "not defined" in session.type("break absent\n", question)
    assert "Breakpoint" not in session.type("n\n")
    session.type("break absent\n", question)
    assert "Breakpoint 1 (absent) pending." in session.type("y\n")
