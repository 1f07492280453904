"""Breakpoints, watchpoints and catchpoints."""
import re
import shutil

import pytest

from rig import cairn, lockstep, programs

STEPS, THROW, PROCESS = "run_steps.c", "run_throw.cc", "run_process.c"
NATIVE = ["ptrace", "gdbserver"]


@pytest.fixture(params=lockstep.WAYS)
def way(request):
    return request.param


def build(way="ptrace", source=STEPS, flags="-g -O0"):
    return programs.build(source, lockstep.WAYS[way][0], flags)


def said(output):
    return re.findall(r"^say (.*)", output, re.M)


def test_conditions_counts_and_switches(way):
    base, body = (programs.line_of(STEPS, marker) for marker in ("base case", "loop body"))
    lockstep.compare(way, [
        "break factorial", "ignore 1 1", f"tbreak {STEPS}:{base}", "break bump",
        f"break {body} if i == 2", 'dprintf choose,"say %d\\n", n', "break *atomics",
        "run", "disable 3.1", "condition 1 n < 2", *["continue"] * 3, "info breakpoints",
        "continue", "clear bump", "disable 4", "enable once 6", "continue", "info breakpoints",
        "continue"], build(way))


def test_overloads_and_qualified_names(way):
    lockstep.compare(way, ["break shapes::scale", "break Box::area", "tbreak scale(double)",
                           "info breakpoints", "run", "finish", "continue", "continue", "finish"],
                     build(way, THROW))


def test_a_condition_disables_the_locations_where_it_means_nothing():
    output = cairn.batch(["break scale if factor > 0", "info breakpoints", "run", "continue"],
                         build(source=THROW)).stdout
    assert re.findall(r"^1\.\d +(\S+)", output, re.M) == ["N*", "y"]
    assert re.findall(r"Breakpoint (1\.\d), ", output) == ["1.2"] and "exited normally" in output


def test_a_disabled_location_stays_so_in_each_run():
    output = cairn.batch(["break bump", "disable 1.1", "run", "run"], build()).stdout
    assert re.findall(r"Breakpoint (1\.\d), ", output) == ["1.2", "1.2"]


def test_a_dprintf_that_is_enabled_once_prints_once():
    output = cairn.batch(['dprintf choose,"say %d\\n", n', "enable once 1", "run"], build()).stdout
    assert said(output) == ["0"]


def test_breakpoints_and_watches_follow_a_rebuilt_program(tmp_path):
    program = shutil.copy(build(), tmp_path)
    rebuilt = build(flags="-g -O1")
    output = cairn.batch(["break half", "watch pair.right", "run", "continue", "kill",
                          f"shell rm {program}; cp {rebuilt} {program}", "run", "continue"],
                         program).stdout
    assert output.count("Breakpoint 1, half (n=") == output.count("New value = 2") == 2


def test_commands_run_and_may_resume():
    output = cairn.batch([
        "break factorial", "commands", "silent", 'printf "say %d\\n", n', "if n > 2", "continue",
        'echo never\\n', "end", "end", "run", "print n"], build()).stdout
    assert said(output) == ["4", "3", "2"] and "never" not in output
    assert "Breakpoint 1," not in output and output.endswith("$1 = 2\n")


def test_inserted_bytes_never_show(way):
    show = ["x/24xb half", "disassemble half"]
    output = lockstep.session(way, ["break main", "run", "echo @", *show, "break *half",
                                    "break half", "next", "echo @", *show], build(way))
    before, after = (part.split("End of assembler")[0] for part in output.split("@")[1:])
    assert "<half" in before and before == after


def test_a_write_under_a_breakpoint_is_kept():
    output = cairn.batch(["break *half", "run", "set $old = *(char *)half",
                          "set *(char *)half = 0x90", "x/xb half", "set *(char *)half = $old",
                          "continue"], build()).stdout
    assert "0x90" in output and "exited normally" in output


def test_pending_through_dlopen_and_dlclose(way):
    library = build(way, "run_plugin.c", "-g -shared -fPIC")
    end = programs.line_of(PROCESS, "/* unloaded")
    output = lockstep.session(way, [
        "break plugged_in if n >= 0", f"break {end}", "run", "continue", "continue",
        "info breakpoints 1", "continue"], build(way, PROCESS), "load", library)
    assert re.findall(r"Breakpoint 1, plugged_in \(n=(\d)\)", output) == ["0", "1"]
    assert "<PENDING>" in output and "exited normally" in output


@pytest.mark.parametrize("flags, before", [("", []), ("-static", []), ("", ["start"])])
def test_a_function_chosen_at_load_time(flags, before):
    program = build(source=PROCESS, flags=f"-g -fno-builtin {flags}")
    output = cairn.batch([*before, 'break strlen if $rdi == *(long *)&wanted',
                          "continue" if before else "run", "finish"],
                         "--args", program, "plain").stdout
    assert "main (" in output.split("Breakpoint")[-1]


def test_breakpoints_survive_another_run_at_other_addresses():
    output = cairn.batch(["set disable-randomization off", "break *half", "break atomics", "run",
                          "run", "continue", "continue"], build()).stdout
    assert re.findall(r"^Breakpoint (\d),", output, re.M) == ["1", "1", "2"]
    assert "exited normally" in output


@pytest.mark.parametrize("way", NATIVE)
def test_watchpoints_and_their_scope(way):
    output = lockstep.compare(way, [
        "break locals", "run", "next", "watch local", "awatch pair.right", *["continue"] * 5,
        "delete", "rwatch counter", "continue", "continue"], build(way))
    assert "Watchpoint 2 deleted because the program has left the block" in output


@pytest.mark.parametrize("way", NATIVE)
def test_a_watch_belongs_to_one_frame_of_a_recursion(way):
    output = lockstep.session(way, [
        "break factorial if n == 3", "run", "delete", "watch rest", "watch -l total", "hbreak half",
        "continue", "continue", "continue", "continue", "delete 3", "continue"], build(way))
    assert re.findall(r"New value = (\d+)|(deleted)|(Breakpoint 4), half", output) == [
        ("2", "", ""), ("2", "", ""), ("5", "", ""), ("", "deleted", ""), ("", "", "Breakpoint 4")]


def test_a_read_watch_covers_every_operand():
    output = cairn.batch(["break locals", "run", "rwatch wide[1] + pair.right", "continue"],
                         build()).stdout
    assert "Value = 2" in output


def test_a_watch_set_before_the_run_has_a_condition():
    output = cairn.batch(["watch total if total > 20", "run"], build()).stdout
    assert "Old value = 13\nNew value = 26\n" in output


@pytest.mark.parametrize("way", NATIVE)
def test_running_out_of_debug_registers(way):
    output = lockstep.session(way, [
        "break main", "run", "watch wide", *[f"watch wide[{i}]" for i in range(5)],
        "info watchpoints", "continue"], build(way))
    assert len(re.findall(r"Cannot insert hardware watchpoint \d: .*left", output)) == 2
    assert output.count("hw watchpoint") == 4 and "exited normally" in output


def test_a_stub_without_watchpoints_says_so():
    output = lockstep.session("qemu-arm", ["break main", "run", "watch total", "continue"],
                              build("qemu-arm"))
    assert "Cannot insert hardware watchpoint 2" in output and "exited normally" in output


def test_catching_exceptions(way):
    output = lockstep.session(way, ["catch throw", "tcatch catch", "run", "backtrace",
                                    *["continue"] * 3], build(way, THROW))
    assert re.findall(r"exception (\w+)", output) == ["thrown", "caught", "thrown"]
    assert "in thrower (depth=0)" in output and "exited normally" in output


@pytest.mark.parametrize("way", NATIVE)
def test_catching_system_calls(way):
    output = lockstep.session(way, ["break main", "run", "catch syscall close 231",
                                    "continue", "print (int)$rdi", "continue", "print $rax",
                                    "continue", "continue"], build(way, PROCESS), "plain")
    assert re.findall(r"\((call to|returned from) syscall (\w+)\)", output) == [
        ("call to", "close"), ("returned from", "close"), ("call to", "exit_group")]
    assert "$1 = -1\n" in output and "$2 = -9\n" in output and "with code 02" in output


def test_the_programs_own_trap(way):
    output = lockstep.session(way, ["run", "continue"], build(way, PROCESS), "trap")
    assert "received signal SIGTRAP" in output and "with code 02" in output


@pytest.mark.parametrize("way", ["ptrace", "qemu-arm", "qemu-aarch64"])
@pytest.mark.parametrize("move", ["next", "stepi"])
def test_a_step_reports_the_programs_own_trap_and_then_passes_it(way, move):
    at = programs.line_of(PROCESS, "/* traps")
    output = lockstep.session(way, [f"break {at}", "run", move, *[move] * (way != "ptrace")],
                              build(way, PROCESS), "trap")
    assert output.count("received signal SIGTRAP") == 1
    assert re.findall(r"^(\d+)\t", output, re.M)[-1] == str(at + 1)


def test_calls_leave_the_program_as_it_was(way):
    output = lockstep.session(way, [
        "break half", "run", "print half(5)", "print ((int (*)(int))0)(1)",
        "break choose if half(n) == 1", "continue", "continue"], build(way))
    assert "$1 = 2.5" in output and "received signal SIGSEGV" in output
    assert "choose (n=2)" in output and "exited normally" in output


def test_a_call_that_ends_the_program():
    done = cairn.batch(["break half", "run", "call (void)exit(4)", "backtrace"], build(), status=1)
    assert "exited with code 04" in done.stdout and "No stack." in done.stderr


@pytest.mark.parametrize("command, complaint", [
    ("break main if nonesuch", 'No symbol "nonesuch"'), ("break main thread 9", "Unknown thread 9"),
    ("delete 7", "No breakpoint number 7"), ("enable x", "Bad breakpoint number"),
    ("watch 5", "Cannot watch constant"), ("dprintf main", "Format string required"),
    ("catch syscall nonesuch", "Unknown syscall name"), ("clear half", "No breakpoint at half"),
    ("next", "not being run"), ("handle SIGFOO stop", "Unrecognized flag word"),
    ("skip -rfunction (", "Invalid regular"), ("skip delete 1", "No skiplist entries"),
    ("break", "No default breakpoint"), ("attach 0", "No such process")])
def test_bad_input_changes_nothing(command, complaint):
    done = cairn.batch([command, "info breakpoints"], build(), status=1)
    assert complaint in done.stderr and done.stdout == "No breakpoints or watchpoints.\n"


def test_an_unwritable_address_stops_nothing_from_going_on():
    done = cairn.batch(["start", "break *8", "continue", "delete", "continue"], build(), status=1)
    assert "Cannot insert breakpoint 2: Cannot access memory at address 0x8" in done.stderr
    assert "exited normally" in done.stdout


def test_stops_as_json():
    made, hit, finished, ended = cairn.batch_json(["break half", "run", "finish", "continue"],
                                                  build())
    assert made["locations"][0]["function"] == hit["frame"]["function"] == "half"
    assert hit["breakpoints"] == [{"number": 1}] and finished["result"] == "12"
    assert ended == {"stopped": "exited", "status": 0}
