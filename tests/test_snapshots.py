"""Looking at a running program without holding it: batch backtraces, and cairn sample."""
import contextlib
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from rig import cairn, elf, programs, stubs


@contextlib.contextmanager
def running(*threads, flags="-g -pthread"):
    """On leaving, checks that the program runs on to a normal end."""
    command = [programs.build("snapshot_threads.c", flags=flags), *threads]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process
    assert process.returncode == 0


def test_the_process_is_free_before_anything_is_printed():
    with running(*["rest"] * 400) as process:
        command = [cairn.CAIRN, "-nx", "-batch", "-p", str(process.pid), "-ex",
                   "thread apply all bt"]
        # The output is more than a pipe holds, so cairn is still at work after the first line.
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, pipesize=4096) as tracer:
            output = tracer.stdout.readline()
            status = Path(f"/proc/{process.pid}/status").read_text()
            output += tracer.stdout.read()
    assert tracer.returncode == 0 and "TracerPid:\t0" in status
    assert len(re.findall(r" in worker \(", output)) == 400 and "stopped" not in output


def test_small_heaps_are_part_of_the_snapshot():
    with running("rest") as process:
        assert '"on the heap"' in cairn.batch(["thread apply all bt"], "-p", process.pid).stdout


def test_a_stack_that_leads_elsewhere_is_followed():
    with running("altstack") as process:
        trace = cairn.batch_json(["thread apply 2 bt"], "-p", process.pid)[-1]
    assert {"on_signal", "worker"} <= set(cairn.functions(trace)) and trace["end"] == "outermost"


def folded(*arguments):
    rows = [line.rsplit(" ", 1) for line in cairn.run("sample", *arguments).stdout.splitlines()]
    return Counter({stack: int(count) for stack, count in rows})


def samples_in(counts, frames):
    return sum(count for stack, count in counts.items() if frames in stack)


@pytest.mark.parametrize("remote", [False, True])
def test_sample(remote):
    with running("spin", "rest") as process, contextlib.ExitStack() as cleanup:
        target = ["-p", process.pid]
        if remote:
            stub = cleanup.enter_context(stubs.gdbserver_attached(process.pid))
            target = ["--remote", stub.address]
        counts = folded(*target, "--count", 10, "--frequency", 200)
    assert [samples_in(counts, frames) for frames in ("worker;spin", "worker;rest", "main;")] \
        == [10, 10, 10]
    assert counts.total() == 30


@pytest.mark.parametrize("remote", [False, True])
def test_sampling_lets_children_run_and_follows_an_exec(remote):
    command = [programs.build("snapshot_family.c"), programs.build("snapshot_threads.c",
                                                                   flags="-g -pthread"), "rest"]
    with stubs.Tethered(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) \
            as process, contextlib.ExitStack() as cleanup:
        process.stdout.readline()
        target = ["-p", process.pid]
        if remote:
            stub = cleanup.enter_context(stubs.gdbserver_attached(process.pid))
            target = ["--remote", stub.address]
        sampler = cleanup.enter_context(stubs.Tethered(
            [cairn.CAIRN, "sample", *target, "-d", 1000], stdout=subprocess.PIPE, text=True))
        wait_for_a_stop(process)
        process.stdin.write(b"\n")
        assert process.stdout.readline() == b"ready\n"
        wait_for_a_stop(process)
        process.stdin.close()
        assert "worker;rest" in sampler.communicate(timeout=60)[0] and process.wait(60) == 0


def test_samples_of_stripped_code_fall_together_by_function():
    with running("spin", flags="-pthread -s") as process:
        counts = folded("-p", process.pid, "--count", 20, "--frequency", 200)
    assert len([stack for stack in counts if re.search(r";snapshot_threads\+0x\w+$", stack)]) == 1


def test_sample_stripped_arm_code():
    program = programs.build("snapshot_threads.c", "arm", "-O2 -pthread -s")
    named = programs.build("snapshot_threads.c", "arm", "-O2 -pthread")
    worker, spin = (int(re.search(rf"(\w+) t {name}\b", elf.output("nm", named)).group(1), 16) & ~1
                    for name in ("worker", "spin"))
    with stubs.qemu_user("arm", program, "alone") as stub:
        counts = folded("--remote", stub.address, "--sysroot", programs.sysroot("arm"), "--count",
                        40, "--frequency", 100, program)
    assert counts.total() == 40
    assert samples_in(counts, f"threads+{worker:#x};snapshot_threads+{spin:#x}")


def test_sampling_ends_with_the_program():
    with running() as process:
        command = [cairn.CAIRN, "sample", "-p", str(process.pid), "--duration", "1000"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as sampler:
            wait_for_a_stop(process)
            process.stdin.close()
            assert b"main;" in sampler.stdout.read()
    assert sampler.returncode == 0


def wait_for_a_stop(process):
    def switches():
        return re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)",
                         Path(f"/proc/{process.pid}/status").read_text()).group(1)

    start = int(switches())
    while int(switches()) < start + 6:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.02)
