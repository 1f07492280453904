"""Real clients, installed from their packages."""
import json
import os
import subprocess

import pytest

from rig import programs, stubs, workspace
from rig.cairn import CAIRN

pytestmark = pytest.mark.slow

CLIENTS = workspace.TOP / "tests/clients"
SOURCE = programs.SOURCES / "editing.c"
BREAKPOINT = {"path": str(SOURCE), "line": programs.line_of(SOURCE, "/* in add */")}
IN_ADD = {"frames": ["add", "main"], "locals": {"left": "0", "right": "2", "sum": "2"},
          "watch": "8"}
AT_THE_FAULT = {"frames": ["descend"] * 51 + ["main"], "locals": {"depth": "0"}, "watch": "8"}


@pytest.fixture(scope="module")
def modules():
    return subprocess.check_output([workspace.TOP / "scripts/install-clients"], text=True).strip()


def session(modules, command, request, configuration, breakpoint=None):
    plan = {"command": command, "request": request, "configuration": configuration,
            "breakpoint": breakpoint}
    return json.loads(subprocess.check_output(
        [f"{modules}/.bin/node", CLIENTS / "session.js", json.dumps(plan, default=str)],
        env={**os.environ, "NODE_PATH": modules}))


def dap_session(modules, *plan):
    return session(modules, [CAIRN, "--interpreter=dap"], *plan)


def cdt_session(modules, configuration, *plan):
    adapter = [f"{modules}/.bin/node", f"{modules}/cdt-gdb-adapter/dist/debugTargetAdapter.js"]
    return session(modules, adapter, "attach", {"gdb": CAIRN, **configuration}, *plan)


def test_dap_launch(modules):
    configuration = {"program": programs.build("editing.c")}
    assert dap_session(modules, "launch", configuration, BREAKPOINT) == IN_ADD


def test_dap_core(modules):
    core = programs.crash(programs.build("editing.c"), "crash")
    assert dap_session(modules, "attach", {"coreFile": core}) == AT_THE_FAULT


def test_dap_remote_arm(modules):
    program = programs.build("editing.c", "arm")
    with stubs.qemu_user("arm", program) as stub:
        configuration = {"program": program, "target": stub.address, "stopOnEntry": False,
                         "sysroot": programs.sysroot("arm")}
        assert dap_session(modules, "attach", configuration, BREAKPOINT) == IN_ADD


def test_cdt_core(modules):
    program = programs.build("editing.c")
    target = {"type": "core", "parameters": [programs.crash(program, "crash")]}
    assert cdt_session(modules, {"program": program, "target": target}) == AT_THE_FAULT


def test_cdt_remote_arm(modules):
    program = programs.build("editing.c", "arm")
    with stubs.qemu_user("arm", program) as stub:
        configuration = {"program": program,
                         "target": {"type": "remote", "parameters": [stub.address]},
                         "preConnectCommands": [f"set sysroot {programs.sysroot('arm')}"]}
        assert cdt_session(modules, configuration, BREAKPOINT) == IN_ADD


def test_cdt_passes_nine_tenths_of_its_own_suite():
    subprocess.run([workspace.TOP / "scripts/cdt-suite", "--cairn", CAIRN, "--mode", "local"],
                   check=True)


def test_emacs_shows_a_stop_in_all_its_buffers():
    command = f"{CAIRN} -i=mi --args {programs.build('editing.c')} echo hello"
    shown = json.loads(subprocess.check_output(
        ["emacs", "-Q", "--batch", "-l", CLIENTS / "gdb_mi.el", command], stdin=subprocess.DEVNULL))
    assert (shown["file"], int(shown["line"])) == (str(SOURCE), BREAKPOINT["line"] + 1)
    assert shown["watched"] == "2"
    assert "Breakpoint 1, add (left=0, right=2)" in shown["console"]
    assert "Undefined" not in shown["console"] and "rror" not in shown["console"]
    assert "1 in main" in shown["gdb-stack-buffer"]
    assert "stopped in add" in shown["gdb-threads-buffer"]
    assert "rip" in shown["gdb-registers-buffer"]
    assert "<add+0>" in shown["gdb-disassembly-buffer"]
    assert "0xe5894855" in shown["gdb-memory-buffer"]  # the start of main
    assert shown["gdb-inferior-io"].startswith("hello|")
