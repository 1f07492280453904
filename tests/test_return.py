"""return."""
from rig import cairn, programs, stubs

FLAGS = "-g -O2 -fno-ipa-ra"  # so that callers keep their values in saved registers


def test_callers_go_on_with_the_value_and_their_own_registers(arch):
    program = programs.build("returning.c", arch, FLAGS)
    with stubs.serve(arch, program) as stub:
        done = cairn.batch([f"target remote {stub.address}", "break inner", "continue", "up",
                            "return 1", "up", "return 0.5 + 1", "continue", "return 97",
                            "continue"],
                           "--sysroot", programs.sysroot(arch), program, status=None)
        assert "Can not force return from an inlined function." in done.stderr
        stub.wait_for_output("1.5 540 33 39 0.75\n")


def test_a_guess_is_never_returned_to():
    done = cairn.batch(["break inner", "run", "set unwind methods scan", "return", "continue",
                        "continue"], programs.build("returning.c", flags=FLAGS), status=None)
    assert "Can not force return to an UNRELIABLE frame" in done.stderr
    assert "328.5 335.25 33 39 0.75\n" in done.stdout
