"""Past what cannot be unwound, the outer frames are found again, and are marked."""
import shutil

from rig import cairn, programs

OUTER = ["recurse"] * 4 + ["main"]


def crash(arch, *arguments):
    program = programs.build("recovery.c", arch, "-O1 -fno-stack-protector")
    return program, programs.crash(program, *arguments, arch=arch)


def trace_of(arch, program, core):
    (trace,) = cairn.batch_json(["bt"], "--sysroot", programs.sysroot(arch), program, core)
    return trace


def check_recovery(trace, truth, proved):
    """The program's frames are true and in order; the first `proved` alone are reliable."""
    names, rest = cairn.functions(trace), iter(truth)
    own = [frame for frame in trace["frames"] if frame["module"] == trace["frames"][0]["module"]]
    assert all(frame["function"] in rest for frame in own), names
    assert names[:proved] == truth[:proved] and names[-4:] == OUTER[-4:]
    assert [frame["reliable"] for frame in trace["frames"]] == \
        [True] * proved + [False] * (len(names) - proved)
    assert all(frame["doubt"] for frame in trace["frames"][proved:])


def test_past_a_smashed_frame(arch):
    program, core = crash(arch, "smash")
    # AArch64 keeps a function's return address below its buffers, so one more frame survives.
    check_recovery(trace_of(arch, program, core),
                   ["crash", "inner", "overflows", "victim", "middle", *OUTER],
                   proved=4 if arch == "aarch64" else 3)
    text = cairn.batch(["bt"], "--sysroot", programs.sysroot(arch), program, core).stdout
    assert "UNRELIABLE" in text and "missing" in text


def test_past_a_missing_library(arch, tmp_path):
    library = tmp_path / "gone.so"
    shutil.copy(programs.build("recovery.c", arch, "-O1 -DLIBRARY -shared -fPIC"), library)
    program, core = crash(arch, "library", library)
    library.unlink()
    trace = trace_of(arch, program, core)
    assert trace["frames"][2]["module"] == str(library)
    check_recovery(trace, ["crash", "inner", None, "middle", *OUTER], proved=3)


def test_through_generated_code_that_the_core_holds(arch):
    trace = trace_of(arch, *crash(arch, "jit"))
    assert cairn.functions(trace) == ["crash", "inner", None, "run_generated", "middle", *OUTER]
    assert trace["frames"][2]["module"] is None and trace["end"] == "outermost"
