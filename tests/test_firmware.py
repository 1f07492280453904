"""Cortex-M: exception frames, faults, and loading firmware."""
import re
import shutil

import pytest

from rig import cairn, firmware, openocd, programs, relay, stubs

PROCESS_STACK, FLOATS, PADDING, NESTED, DIVIDE, NULL_CALL, SEMIHOSTING = (
    1 << bit for bit in range(7))
EXCEPTION = "(exception)"
SECURE_LAYOUT = "-Wl,--defsym=flash_at=0x10000000,--defsym=ram_at=0x38000000"


def at_fault(scenario, commands, program=None, to_stub=None):
    program = program or firmware.build()
    with stubs.qemu_system(firmware.MACHINE, program) as stub, \
            relay.Relay(stub.address, to_stub) as link:
        return cairn.batch_json(
            [f"target remote {link.address}", "break *main", "continue",
             f"set var *(int *)&scenario = {scenario}", "delete", "break *halt", "continue",
             *commands], program)


def only(objects, key):
    (found,) = [entry for entry in objects if key in entry]
    return found


def names(trace):
    return [EXCEPTION if frame["kind"] == "signal" else frame["function"]
            for frame in trace["frames"]]


def expected_names(scenario):
    return ["halt", "hard_fault", EXCEPTION, *["crash_padded"] * bool(scenario & PADDING), "crash",
            *["supervisor_call", EXCEPTION] * bool(scenario & NESTED), "work",
            "task" if scenario & PROCESS_STACK else "main"]


@pytest.mark.parametrize("flags", ["-g -O1", "-O2"], ids=["cfi", "no-tables"])
@pytest.mark.parametrize("scenario", range(16))
def test_backtrace_through_exceptions(scenario, flags):
    trace = only(at_fault(scenario, ["bt"], firmware.build(flags)), "frames")
    assert names(trace) == expected_names(scenario)
    assert trace["end"] == "outermost" and all(frame["reliable"] for frame in trace["frames"])
    assert trace["frames"][3]["method"] == "exception"


def test_interrupted_frame_has_its_line_and_variables():
    objects = at_fault(PROCESS_STACK | FLOATS, ["bt", "frame 3", "print depth"])
    assert only(objects, "frames")["frames"][3]["line"] == programs.line_of(
        "firmware/faults.c", "the bad load")
    assert "7" in str(objects[-1].get("value", objects[-1]))


def test_recovering_psp_changes_nothing():
    state = ["maint packet g", "compare-sections .text"]
    objects = at_fault(PROCESS_STACK, [*state, "bt", *state])
    at = objects.index(only(objects, "frames"))
    assert objects[at - 2:at] == objects[at + 1:] and "matched" in str(objects[-1])


def test_hidden_psp_is_admitted_where_stepping_may_not_be_safe():
    trace = only(at_fault(PROCESS_STACK, ["bt"], to_stub=relay.hiding(b"qqemu")), "frames")
    assert names(trace) == ["halt", "hard_fault", EXCEPTION] and "PSP" in trace["end_detail"]


@pytest.mark.parametrize("scenario, bit, address", [
    (0, "PRECISERR", "0xf0000010"), (DIVIDE, "DIVBYZERO", None), (NULL_CALL, "INVSTATE", None)])
def test_info_fault(scenario, bit, address):
    objects = at_fault(scenario, ["info fault", "bt"])
    report = only(objects, "cfsr")
    assert [cause["bit"] for cause in report["causes"]] == ["FORCED", bit]
    assert (report["exception"], report["bfar"]) == ("HardFault", address)
    assert names(only(objects, "frames"))[-3:] == ["crash", "work", "main"]


def secure_firmware_at_fault(flags, commands):
    program = firmware.build(f"-g -O1 -mcpu=cortex-m33 {SECURE_LAYOUT} {flags}", "secure")
    with stubs.qemu_system("mps2-an505", program) as stub:
        return cairn.batch_json([f"target remote {stub.address}", "hbreak *halt", "continue",
                                 *commands], program)


def test_secure_code_gets_back_the_floats_that_the_processor_cleared():
    objects = secure_firmware_at_fault("", ["bt", "frame 3", "print $s16"])
    assert names(only(objects, "frames"))[-2:] == [EXCEPTION, "main"]
    assert objects[-1]["value"] == "1.5"


def test_an_old_frame_is_not_taken_for_one_that_could_not_be_pushed():
    trace = only(secure_firmware_at_fault("-DOVERFLOW", ["bt"]), "frames")
    assert names(trace) == ["halt", "hard_fault", EXCEPTION]
    assert "could not push" in trace["end_detail"]


def test_load_run_and_compare_on_qemu():
    other, program = firmware.build("-O2"), firmware.build()
    with stubs.qemu_system(firmware.MACHINE, other) as stub:
        done = cairn.batch([f"target remote {stub.address}", "compare-sections", "load",
                            "compare-sections", "break halt", "continue", "info fault",
                            "disconnect", f"target remote {stub.address}", "bt"], program, status=1)
    before, after = done.stdout.split("Start address")
    assert "MIS-MATCHED" in before and "MIS" not in after and after.count("matched") == 2
    assert "Faulting address (BFAR): 0xf0000010" in after and " in hard_fault " in after


def test_flash_is_written_and_its_neighbours_are_kept():
    program = firmware.build()
    image = firmware.flat_image(program)
    with firmware.Probe() as probe:
        output = cairn.batch([f"target remote {probe.address}", "info mem", "load",
                              "compare-sections", "monitor reset halt"], program).stdout
        assert len(image) % probe.BLOCK
        assert probe.flash == image + b"\x5a" * (probe.FLASH - len(image))
        assert probe.registers["pc"] == int.from_bytes(image[4:8], "little") - 1
        assert max(map(len, probe.requests)) <= 0x200
    assert "flash blocksize 0x400" in output and "did reset halt\n" in output


@pytest.mark.parametrize("erased", [b"\xff", b"\0"])
def test_ones_at_the_end_of_a_block_are_written_only_where_erasing_gives_zeros(erased):
    with firmware.Probe(erased) as probe:
        probe.flash[:] = b"\xff" * probe.FLASH
        cairn.batch([f"target remote {probe.address}", "load"], firmware.build())
        assert probe.flash == firmware.flat_image(firmware.build()).ljust(probe.FLASH, b"\xff")
        assert probe.requests.count(b"vFlashDone") == (1 if erased[0] else 2)


def test_flash_takes_hardware_breakpoints_and_no_plain_writes():
    with firmware.Probe() as probe:
        done = cairn.batch([f"target remote {probe.address}", "load", "set var *(int *)0x100 = 1",
                            "break work", "continue"], firmware.build(), status=1)
        assert [request[:2] for request in probe.requests if request[:1] in b"Zz"] == [b"Z1", b"z1"]
    assert 'use "load"' in done.stderr


def test_device_registers_are_read_exactly_and_afresh():
    with firmware.Probe() as probe:
        cairn.batch([f"target remote {probe.address}", "load", "bt", "x/xw 0x40001004",
                     "x/xw 0x40001004", "print *(short *)0x40002002"], firmware.build())
        outside = [(address, size) for address, size in probe.reads
                   if address + size > probe.RAM + len(probe.ram)]
    assert outside == [(0x40001004, 4), (0x40001004, 4), (0x40002002, 2)]


def test_stale_firmware_is_noticed_and_load_reads_the_rebuilt_file(tmp_path):
    program = shutil.copy(firmware.build("-g -O0"), tmp_path)
    with stubs.qemu_system(firmware.MACHINE, firmware.build()) as stub:
        done = cairn.batch([f"target remote {stub.address}", "break work",
                            f"shell cp --remove-destination {firmware.build('-g -O2')} {program}",
                            "load", "continue", "bt"], program)
    assert done.stderr.count("does not hold the code") == 1
    assert re.findall(r"^#\d.*?([\w.]+) \(", done.stdout, re.M) == ["work", "main"]


def test_breakpoints_that_a_probe_writes_into_ram_neither_show_nor_undo_a_write():
    with firmware.Probe() as probe:
        output = cairn.batch([f"target remote {probe.address}", "load", "break *0x20000100",
                              "continue", "x/xh 0x20000100",
                              "set var *(short *)0x20000100 = 0x1234", "detach"],
                             firmware.build()).stdout
        assert b"Z0,20000100,2" in probe.requests and probe.ram[0x100:0x102] == b"\x34\x12"
    assert re.search(r"^0x20000100.*:\t0x0000$", output, re.M)


def test_watchpoint_on_qemu():
    with stubs.qemu_system(firmware.MACHINE, firmware.build()) as stub:
        output = cairn.batch([f"target remote {stub.address}", "watch sink", "continue",
                              "continue"], firmware.build()).stdout
    assert re.findall(r"New value = (\d+)", output) == ["1", "2"]


def test_semihosted_firmware_may_print_and_nothing_more(tmp_path):
    flags = ["-semihosting-config", "enable=on,target=gdb"]
    with stubs.qemu_system(firmware.MACHINE, firmware.build(), flags) as stub:
        output = cairn.batch([f"target remote {stub.address}", "break *main", "continue",
                              f"set var scenario = {SEMIHOSTING}", "break halt", "continue"],
                             firmware.build(), cwd=tmp_path).stdout
    assert "the board\nno shell\n" in output and "\x1b" not in output
    assert "Breakpoint 2, " in output and not list(tmp_path.iterdir())


@pytest.mark.slow
def test_openocd_loads_runs_and_explains_a_fault():
    with openocd.serve(firmware.build("-O2")) as stub:
        done = cairn.batch(
            ["set remotetimeout 60", f"target extended-remote {stub.address}", "load",
             "compare-sections", "break *main", "continue", f"set var scenario = {PROCESS_STACK}",
             "break work", "continue", "next", "hbreak halt", "continue", "bt", "info fault",
             "print (char *)$psp - (char *)task_stack < sizeof task_stack", "print/x $xpsr & 0x1ff",
             "print $primask", "monitor targets"], firmware.build())
    assert re.findall(r"^#\d.*?(\w+) \(", done.stdout, re.M) == [
        "halt", "hard_fault", "crash", "work", "task"]
    assert "(BFAR): 0xf0000010\n$1 = 1\n$2 = 0x3\n$3 = 0\n" in done.stdout
    assert "halted" in done.stdout and done.stderr.count("does not hold the code") == 1


@pytest.mark.slow
@pytest.mark.parametrize("named_first", [True, False])
def test_openocd_is_given_the_symbols_to_find_tasks_by(named_first):
    program = firmware.build(name="tasks")
    with openocd.serve(program, "cpu configure -rtos FreeRTOS") as stub:
        opening = [f"target remote {stub.address}", f"file {program}"][::-1 if named_first else 1]
        output = cairn.batch(["set remotetimeout 60", *opening, "break reached", "continue",
                              "thread apply all bt"]).stdout
    stacks = {name: re.findall(r"(\w+) \(", frames) for name, frames in
              re.findall(r'^Thread .*"(\w+)"\):\n((?:#.*\n)+)', output, re.M)}
    assert stacks == {"sensor": ["yield", "sensor"], "logger": ["reached", "logger"]}
