"""Stacks that look sound and are not: nothing wrong may pass for reliable or complete."""
import pytest

from rig import cairn, programs


def build(arch):
    return programs.build("deceptions.c", arch, "-g -O2 -fno-stack-protector -Wl,-z,now")


def examine(which, arch, *commands):
    core = programs.crash(build(arch), which, arch=arch)
    return cairn.batch_json(commands, "--sysroot", programs.sysroot(arch), build(arch), core)


def reliable(trace):
    return [frame["function"] for frame in trace["frames"] if frame["reliable"]]


def test_a_zeroed_return_address_is_not_the_end(arch):
    (trace,) = examine("zeroed", arch, "bt")
    assert reliable(trace) == ["crash", "victim"]
    assert trace["end"] != "outermost" or len(trace["frames"]) > 2


def test_a_return_address_from_another_call_is_doubted(arch):
    (trace,) = examine("replaced", arch, "bt")
    assert reliable(trace) == ["crash", "victim"] and cairn.functions(trace)[2] == "innocent"


def test_a_smashed_return_is_not_taken_for_a_call():
    (trace,) = examine("returned", "arm", "bt")
    assert trace["frames"][0]["pc"] == "0x44444444" and reliable(trace) == [None]


def test_code_that_resembles_clone_has_callers():
    (trace,) = examine("like-clone", "x86_64", "bt")
    assert reliable(trace) == ["crash", "like_clone", "main"]


@pytest.mark.parametrize("which, arch, function, values", [
    ("undeclared", "x86_64", "keeps_an_integer", ["42"]),
    ("real", "arm", "keeps_a_real", ["1.5", "<optimized out>", "<not saved>"])])
def test_a_callee_never_lends_its_register(which, arch, function, values):
    core = programs.crash(build(arch), which, arch=arch)
    output = cairn.batch([f"frame function {function}", "print kept"], "--sysroot",
                         programs.sysroot(arch), build(arch), core).stdout
    assert output.splitlines()[-1].removeprefix("$1 = ") in values


def test_swapcontext_keeps_its_caller_until_the_stack_changes():
    steps = [command for _ in range(70) for command in ("info registers rsp", "bt", "stepi")]
    output = cairn.batch(["set breakpoint pending on", "break swapcontext", "run", *steps],
                         "--args", build("x86_64"), "switch", status=None).stdout
    stops = output.split("\nrsp ")[1:]
    own = [stop for stop in stops if abs(int(stop.split()[0], 16) -
                                         int(stops[0].split()[0], 16)) < 4096]
    assert 30 < len(own) < len(stops) and all(" in switches " in stop for stop in own)
