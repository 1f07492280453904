"""Stepping, over ptrace, gdbserver and qemu-user. GDB is the reference wherever it is right."""
import re

import pytest

from rig import cairn, lockstep, programs, relay, stubs

STEPS, THROW = "run_steps.c", "run_throw.cc"


@pytest.fixture(params=lockstep.WAYS)
def way(request):
    return request.param


def build(way, source=STEPS, flags="-g -O0", **options):
    return programs.build(source, lockstep.WAYS[way][0], flags, **options)


def lines(output):
    """The source lines that were stopped at."""
    return [int(number) for number in re.findall(r"^(?:0x\w+\t)?(\d+)\t", output, re.M)]


def counters(output):
    return [int(pc, 16) for pc in re.findall(r"^pc (\w+)", output, re.M)]


def line(marker, source=STEPS):
    return programs.line_of(source, marker)


@pytest.mark.parametrize("level, count", [("-O0", 72), ("-O2", 45)])
def test_step_through_recursion_inlining_tail_calls_and_switches(way, level, count):
    lockstep.compare(way, ["break main", "run", *["step"] * count], build(way, flags=f"-g {level}"))


def test_next_finish_until_and_advance(way):
    output = lockstep.compare(way, [
        "break factorial if n == 3", "tbreak half", "break bump", "run", *["next"] * 3, "up",
        "finish", "advance half", "finish", "continue", "finish", "continue", "delete",
        "break loops", "continue", "until", "until", "until", "until", "advance choose", "stepi",
        "finish", *["nexti"] * 8, f"until {line('last line')}"], build(way))
    assert "Value returned is $1 = 24" in output and "Value returned is $2 = 12" in output


@pytest.mark.parametrize("flags", ["-g -O2 -marm", "-g -Os -mthumb"])
def test_arm_state_and_it_blocks(flags):
    program = programs.build(STEPS, "arm", flags)
    lockstep.compare("qemu-arm", ["break factorial", "run", "delete", *["next"] * 4,
                                  "break loops", "continue", *["step"] * 8], program)


def test_a_breakpoint_on_each_instruction_of_an_it_block_is_harmless():
    program = programs.build(STEPS, "arm", "-g -O2 -static")
    listing = cairn.batch(["disassemble main", "disassemble strcmp"], program).stdout
    rows = re.findall(r"^ +(0x\w+) <\+\d+>:\t(\S+)", listing, re.M)
    blocks = [index for index, (_, name) in enumerate(rows) if re.fullmatch("it[te]*", name)]
    addresses = {address for index in blocks for address, _ in rows[index:index + 5]}
    output = lockstep.session("qemu-arm", [*[f'dprintf *{at},"say\\n"' for at in addresses], "run"],
                              program, "other")
    assert output.count("say") > 4 and "exited normally" in output


def test_clang_line_tables():
    lockstep.compare("ptrace", ["break main", "run", *["step"] * 45],
                     build("ptrace", compiler="clang"))


def test_step_goes_through_a_thunk(way):
    output = lockstep.session(way, [f"break {line('virtual call', THROW)}", "run", "step"],
                              build(way, THROW))
    assert lines(output)[-1] == line("behind a thunk", THROW)


def test_step_passes_over_what_is_skipped():
    output = cairn.batch([
        "skip factorial", "skip -rfunction ^bu", "skip half", "skip disable 3", "info skip",
        f"break {line('first call')}", "run", "step 11", "skip -gfile *_steps.c", "step"],
        build("ptrace")).stdout
    assert re.findall(r"^(\w+) \(", output, re.M) == ["half", "main", "inlining", "main"]
    assert re.findall(r"^\d +([yn]) ", output, re.M) == ["y", "y", "n"]


def test_next_passes_over_a_tail_call():
    output = lockstep.session("ptrace", ["break tail_caller", "run", *["next"] * 3],
                              build("ptrace", flags="-g -O2"))
    assert "main (" in output and "tail_callee (" not in output


def test_next_stops_where_longjmp_lands(way):
    output = lockstep.session(way, [f"break {line('/* leaps')}", "run", "next", "next"], build(way))
    assert lines(output) == [line("/* leaps"), line("lands here"), line("after the leap")]


def test_a_longjmp_within_a_callee_does_not_disturb_next(way):
    start = line("\tleaping();")
    assert lines(lockstep.session(way, [f"break {start}", "run", "next"], build(way))) == [
        start, start + 1]


def test_next_and_finish_follow_exceptions(way):
    program = build(way, THROW)
    contained, escapes, handler = (line(word, THROW) for word in ("contained", "escapes", "// han"))
    output = lockstep.session(way, [f"break {contained}", "run", "next 3", "continue"], program)
    assert lines(output) == [contained, escapes, handler - 1] and "exited normally" in output
    output = lockstep.session(way, ["break thrower if depth == 2", "run", "finish", "next"],
                              program)
    assert lines(output)[1:] == [handler - 1, handler]


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_step_goes_through_the_plt(way, binding):
    library = build(way, "run_plugin.c", "-g -shared -fPIC")
    program = build(way, "run_linked.c", f"-g {library} -Wl,-z,{binding}")
    output = lockstep.session(way, ["break main", "run", "step", "finish"], program)
    assert "plugged_in (n=1) at run_plugin.c" in output and "is $1 = 101" in output


def test_steps_go_on_under_a_fast_timer(way):
    # qemu-user stops for every signal, so its timer must leave time for one round trip.
    start, period = line("under the timer"), "1000" if "qemu" in way else "200"
    output = lockstep.session(way, [
        f"break {start}", "run", "delete", "next 30", "step", "finish", "stepi 20",
        f"dprintf {start + 1},\"say\\n\"", "frame function timed", "print i",
        f"tbreak {line('after the timer')}", "continue", "print ticks > 0"], build(way), "timed",
        period)
    assert lines(output)[:31] == [start, start + 1, start - 1] * 10 + [start]
    assert lines(output)[-1] == line("after the timer") and "$3 = 1\n" in output
    left = 200 - int(re.search(r"\$2 = (\d+)", output)[1])
    assert output.count("say\n") in (left, left - 1)


def test_steps_go_on_when_every_round_trip_brings_another_signal():
    start, program = line("under the timer"), build("ptrace")
    with stubs.gdbserver(program, "timed", "1000") as stub, stubs.SlowLink(stub.address, 2) as link:
        output = cairn.batch([
            f"target remote {link.address}", f"break {start}", "continue", "continue", "step",
            "stepi", "finish", "next", "info breakpoints", "delete", "continue"], program).stdout
    assert lines(output)[-1] == start + 1 and "already hit 2 times" in output
    assert "exited normally" in output


@pytest.mark.parametrize("arch", ["arm", "aarch64"])
def test_a_step_that_the_stub_reports_but_does_not_make_is_made_again(arch):
    # qemu does this to about one step in 300 under a 1 ms timer. Here it does so to every one.
    owed = []

    def withhold(data):
        if not data.startswith(b"$vCont;s"):
            return [data]
        owed.append(data)
        return [relay.frame(b"qC")]

    def pretend(data):
        if not owed or not data.startswith(b"$QC"):
            return [data]
        owed.pop()
        return [relay.frame(b"T05thread:%s;" % data[3:-3])]

    program = programs.build(STEPS, arch, "-g -O0")
    commands = ["break *factorial", f"break {line('return n * rest') + 1}", "run", "stepi 3",
                "continue", "delete 1", "continue", *["stepi"] * 4, "continue", "delete",
                "finish", *["step"] * 12]
    with stubs.serve(arch, program) as stub, relay.Relay(stub.address, withhold, pretend) as link:
        output = lockstep.transcript(cairn.CAIRN, commands, program, address=link.address,
                                     sysroot=programs.sysroot(arch))
    assert sum(request.startswith(b"vCont;s") for request in link.requests) > 10
    lockstep.assert_same(output, lockstep.session(f"qemu-{arch}", commands, program))


def test_a_signal_stops_a_step_and_its_handler_runs_within_the_next(way):
    output = lockstep.session(way, [f"break {line('/* sends')}", "run", "next", "next",
                                    "print ticks"], build(way), "signalled")
    assert "Program received signal SIGUSR1" in output
    assert lines(output)[-1] == line("after the signal") and "$1 = 1000" in output


def test_stepping_out_of_a_handler_returns_to_what_it_interrupted(way):
    output = lockstep.session(way, ["handle SIGUSR1 nostop", "break tick", "run", "finish", "next",
                                    "next"], build(way), "signalled")
    assert "<signal handler called>" in output and lines(output)[-1] == line("after the signal")


@pytest.mark.parametrize("way, flags", [("qemu-arm", ""), ("qemu-aarch64", "-mno-outline-atomics")])
def test_an_exclusive_sequence_is_one_step(way, flags):
    output = lockstep.session(way, ["break atomics", "run", *["x/i $pc", "stepi"] * 14],
                              build(way, flags=f"-g -O1 {flags}"))
    assert len(re.findall(r"\tld(rex|axr)", output)) in (1, 2)
    assert not re.search(r"\tst(rex|lxr)", output) and line("counter += 3") in lines(output)


def test_finish_and_nexti_in_stripped_code_without_tables(way):
    flags = "-O1 -static -fno-asynchronous-unwind-tables -fno-unwind-tables"
    named, bare = (build(way, flags=flags, strip=strip) for strip in (False, True))
    entry = re.search(r"0x\w+", cairn.batch(["print &leaping"], named).stdout)[0]
    commands = [f"break *{entry}", "run", "nexti", "nexti", "finish", *["nexti"] * 4]
    expected = lockstep.session(way, commands, build(way, flags=f"-g {flags}"))
    assert len(counters(expected)) == 8 and "main (" in expected
    assert counters(lockstep.session(way, commands, bare)) == counters(expected)


def test_finish_refuses_an_unreliable_frame():
    done = cairn.batch(["break half", "run", "set unwind methods scan", "finish", "print n"],
                       build("ptrace"), status=1)
    assert "UNRELIABLE" in done.stderr and lines(done.stdout) == [line("n / 2.0")]


def test_a_looping_line_costs_no_more_requests_than_a_short_one():
    def packets(loops):
        with stubs.gdbserver(build("ptrace"), env={"LOOPS": loops, "PATH": "/usr/bin"}) as stub, \
                stubs.SlowLink(stub.address, 0) as link:
            output = cairn.batch([f"target remote {link.address}", "break loops", "continue",
                                  "delete", "next", "print total", "kill"], build("ptrace")).stdout
            return link.counts()["packets"], int(output.split("$1 = ")[1].split()[0])

    (short, base), (long, total) = packets("0001"), packets("2000")
    assert total - base == sum(range(2000)) and long == short
