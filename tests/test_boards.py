"""The emulated boards: what a session costs on the link, and cairn running there itself."""
import json
import re
import shutil
import subprocess

import pytest

from rig import board, cairn, programs, stubs, workspace

pytestmark = pytest.mark.slow
THREADS = workspace.TOP / "scripts/benchmarks/programs/threads.c"


def counted(address, commands, *arguments):
    with stubs.SlowLink(address) as link:
        objects = cairn.batch_json([f"target remote {link.address}", *commands], *arguments)
        return link.counts(), [entry for entry in objects if "frames" in entry]


def test_budgets_of_a_slow_link(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    threads = shutil.copy(programs.build(THREADS, "arm", "-g -O2"), tmp_path)
    stepped = shutil.copy(programs.build("stubbed.c", "arm"), tmp_path)
    local = ["--sysroot", board.sysroot("arm")]
    script = """/share/threads 15 5 wait >/tmp/parked & THREADS=$!
        sleep 9999 | lua5.4 -i >/tmp/prompt & LUA=$!
        until grep -q parked /tmp/parked && grep -q '>' /tmp/prompt; do sleep 1; done
        for pid in $THREADS $LUA $LUA; do gdbserver --once --attach :$PORT $pid; done
        for _ in 1 2; do gdbserver --once :$PORT /share/stubbed; done"""
    with board.Board("arm", script, tmp_path) as running:
        counts, traces = counted(running.next_stub(), ["thread apply all bt", "detach"], *local,
                                 threads)
        assert counts["round_trips"] <= 20 and counts["bytes"] <= 50_000
        assert [cairn.functions(trace).count("descend") for trace in traces] == [6] * 15 + [0]

        for limit in (400_000, 50_000):
            counts, (trace,) = counted(running.next_stub(), ["bt"])
            assert counts["bytes"] < limit and trace["end"] == "outermost"
            assert {"readline", "lua_pcallk"} <= set(cairn.functions(trace))
            assert all(frame["reliable"] for frame in trace["frames"])

        line = programs.line_of("stubbed.c", "a plain line")
        reach = [f"break stubbed.c:{line}", "continue"]
        before, _ = counted(running.next_stub(), [*reach, "bt"], *local, stepped)
        after, (trace,) = counted(running.next_stub(), [*reach, "next", "bt"], *local, stepped)
        assert trace["frames"][0]["line"] == line + 1
        assert after["round_trips"] - before["round_trips"] <= 10


def large_program(arch, folder):
    """stubbed.c among 150,000 other functions with long names."""
    (folder / "filler.s").write_text("".join(
        f".globl {name}\n.type {name}, %function\n{name}: .skip 96\n.size {name}, 96\n"
        for name in (f"a_function_of_a_large_program_{number}" for number in range(150_000))))
    subprocess.run([programs.tool(arch, "gcc"), "-g", programs.SOURCES / "stubbed.c", "filler.s",
                    "-Wa,--noexecstack", "-o", "large"], cwd=folder, check=True)


@pytest.mark.parametrize("arch", ["arm", "aarch64"])
def test_cairn_on_the_board(arch, tmp_path):
    shutil.copytree(board.bundle(arch), tmp_path / "bundle")
    shutil.copy(programs.build("stubbed.c", arch), tmp_path)
    foreign = programs.build("stubbed.c", flags="-g -static")
    shutil.copy(foreign, tmp_path / "foreign")
    shutil.copy(programs.crash(foreign), tmp_path / "foreign.core")
    large_program(arch, tmp_path)
    board.run(arch, """set -e; cp -r /share/bundle /share/large /tmp; cd /share
        cairn='/tmp/bundle/cairn -nx -batch'
        $cairn -ex 'break middle' -ex run -ex step -ex 'print pointer' -ex stepi -ex continue \
            -ex 'thread apply all bt' --args ./stubbed threads >live
        $cairn --json -ex bt foreign foreign.core >core
        /tmp/large spin >/tmp/started & until grep -q spinning /tmp/started; do sleep 1; done
        $cairn --json -iex 'set debug-info off' -p $! -ex bt \
            -ex 'shell cat /proc/$PPID/status >usage' >attached
        kill -0 $!""", tmp_path)

    def functions(name):
        return cairn.functions(json.loads((tmp_path / name).read_text().splitlines()[-1]))

    live = (tmp_path / "live").read_text()
    assert "(volatile int *) 0x10" in live and "SIGSEGV" in live
    assert len(re.findall(r"^#\d.* in worker \(", live, re.M)) == 3
    assert re.findall(r"^#\d.*?(\w+) \(", live, re.M)[-3:] == ["crash", "middle", "main"]
    assert functions("core") == ["crash", "middle", "main"]
    assert functions("attached")[-2:] == ["usleep", "main"]
    # From the kernel, since BusyBox's `time` gives four times the true figure.
    peak = re.search(r"Name:\tcairn\n.*VmHWM:\s*(\d+) kB", (tmp_path / "usage").read_text(), re.S)
    print("peak kilobytes:", peak[1])
    assert int(peak[1]) < 16_000
