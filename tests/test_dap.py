"""The Debug Adapter Protocol, driven directly."""
import base64
import json
import os
import random
import subprocess

import pytest

from rig import programs, stubs
from rig.editors import DAP, framed

SOURCE = programs.SOURCES / "editing.c"


def line(marker):
    return programs.line_of(SOURCE, f"/* {marker} */")


def set_lines(dap, *breakpoints):
    return dap("setBreakpoints", source={"path": str(SOURCE)},
               breakpoints=breakpoints)["breakpoints"]


@pytest.fixture
def program():
    return str(programs.build("editing.c"))


@pytest.fixture
def dap(program):
    """Stopped in the first call of add."""
    with DAP() as client:
        client("launch", program=program)
        client("setFunctionBreakpoints", breakpoints=[{"name": "add"}])
        assert client.move("configurationDone")["reason"] == "function breakpoint"
        client("setFunctionBreakpoints", breakpoints=[])
        yield client


@pytest.fixture
def core(program):
    with DAP() as client:
        client("attach", coreFile=str(programs.crash(programs.build("editing.c"), "crash")))
        client("configurationDone")
        yield client


def test_launch_passes_arguments_as_they_are(program, tmp_path):
    with DAP() as dap:
        dap("launch", program=program, args=["echo", "a 'b' $HOME >c"], cwd=str(tmp_path),
            env={"GREETING": "héllo"})
        dap("configurationDone")
        assert dap.wait("exited") == {"exitCode": 10}
        assert dap.stream("stdout") == f"a 'b' $HOME >c|héllo|{tmp_path}\n"
        dap.wait("terminated")
        dap("disconnect")


def test_stopping_in_main_and_terminating(program):
    with DAP() as dap:
        dap("launch", program=program, stopAtBeginningOfMainSubprogram=True)
        assert dap.move("configurationDone")["reason"] == "entry"
        assert [it["name"] for it in dap.frames()] == ["main"]
        dap("terminate")
        dap.wait("terminated")
        assert dap("threads") == {"threads": []}


def test_a_lost_stub_ends_the_session_with_a_reason(program):
    with stubs.gdbserver(program, "spin") as stub, DAP() as dap:
        dap("attach", target=stub.address, stopOnEntry=False)
        dap("configurationDone")
        stub.wait_for_output("spinning").process.kill()
        dap.wait("terminated")
        assert "connection" in dap.stream("console").lower()


def test_a_bad_configuration_is_named(program):
    with DAP() as dap:
        assert "program" in dap.error("launch")
        assert "/no/such" in dap.error("launch", program="/no/such")
        assert '"args" must be an array' in dap.error("launch", program=program, args="a b")
        assert "process ID" in dap.error("attach", pid="twelve")
        assert "coreFile" in dap.error("attach")
        dap("launch", program=program, cwd="/no/such")
        assert "/no/such" in dap.error("configurationDone")
        dap.wait("terminated")


def test_breakpoints_may_come_before_the_program(program):
    with DAP() as dap:
        (early,) = set_lines(dap, {"line": line("in add")})
        assert not early["verified"]
        dap("configurationDone")
        dap("launch", program=program)
        assert dap.wait("breakpoint")["breakpoint"]["verified"]
        assert dap.wait("stopped")["hitBreakpointIds"] == [early["id"]]


def test_conditions_hit_counts_and_log_points(dap):
    conditional = {"line": line("add returns"), "condition": "left == 4"}
    logged = {"line": line("in add"), "logMessage": '100% "\\{" {left} + {right * 2}'}
    first = set_lines(dap, conditional, logged, {"line": line("in add"), "condition": "nothing"})
    assert [it["verified"] for it in first] == [True, True, False]
    assert "nothing" in first[2]["message"]
    assert dap.move("continue")["reason"] == "breakpoint" and dap.value("sum") == "6"
    assert dap.stream("console") == '100% "{" 2 + 4\n100% "{" 4 + 4\n'
    second = set_lines(dap, {"line": line("in add"), "hitCondition": "2"}, conditional)
    assert second[1]["id"] == first[0]["id"]
    dap.move("continue")
    assert dap.value("left") == "8"


def test_a_log_point_for_one_hit_logs_once_and_hits_are_no_news(dap):
    set_lines(dap, {"line": line("in add"), "logMessage": "{left}", "hitCondition": "== 2"})
    dap.unclaimed.clear()
    dap("continue", threadId=1)
    dap.wait("terminated")
    assert dap.stream("console") == "4\n"
    assert len([it for it in dap.unclaimed if it.get("event") == "breakpoint"]) <= 1


def test_inlined_frames_and_character_arrays(tmp_path):
    source = tmp_path / "inlined.c"
    source.write_text('char word[4] = "cat"; struct { int a; union { int b; }; } record;\n'
                      "static inline __attribute__((always_inline)) int inner(void) {\n"
                      "return word[0]; }\nint main(void) { return inner(); }\n")
    with DAP() as dap:
        dap("launch", program=str(programs.build(source)))
        dap("setBreakpoints", source={"path": str(source)}, breakpoints=[{"line": 3}])
        dap.move("configurationDone")
        assert [(it["name"], it["line"], it["column"]) for it in dap.frames()] == [
            ("inner [inline]", 3, 1), ("main", 4, 1)]
        assert dap.value("word", "hover") == '"cat"'
        members = dap.variables(dap("evaluate", expression="record")).values()
        assert [it.get("evaluateName") for it in members] == ["record.a", None]


def test_data_breakpoints(dap):
    info = dap("dataBreakpointInfo", name="sum",
               variablesReference=dap.scope()["variablesReference"])
    dap.value("sum = 0")
    dap("setDataBreakpoints", breakpoints=[{"dataId": info["dataId"]}])
    stop = dap.move("continue")
    assert (stop["reason"], stop["description"]) == ("data breakpoint", "sum changed from 0 to 2")
    info = dap("dataBreakpointInfo", name="total")
    dap("setDataBreakpoints", breakpoints=[{"dataId": info["dataId"], "condition": "total > 4"}])
    dap.move("continue")
    assert dap.value("total") == "6"
    assert dap("dataBreakpointInfo", name="1 + 2")["dataId"] is None


def test_stepping(dap):
    def place():
        return dap.frames()[0]["name"], dap.frames()[0]["line"]

    stale = dap.frames()[0]["id"]
    assert dap.move("next")["reason"] == "step" and place() == ("add", line("add returns"))
    assert "earlier stop" in dap.error("scopes", frameId=stale)
    dap.move("stepOut")
    assert place() == ("main", line("calls add")) and "= 2\n" in dap.stream("console")
    here = dap.frames()[0]["instructionPointerReference"]
    after = dap("disassemble", memoryReference=here, instructionCount=2)["instructions"][1]
    dap.move("next", granularity="instruction")
    assert int(dap.frames()[0]["instructionPointerReference"], 16) == int(after["address"], 16)
    for _ in range(2):
        dap.move("stepIn")
    assert place() == ("add", line("in add"))


def test_variables_expand_on_demand_and_can_be_set(dap):
    assert {name: it["value"] for name, it in dap.variables(dap.scope()).items()
            if name != "sum"} == {"left": "0", "right": "2"}
    first = dap.variables(dap.scope(1))["first"]
    assert first["type"] == "struct shape"
    corners = dap.variables(dap.variables(first)["next"])["corners"]
    corner = dap.variables(corners)["[1]"]
    changed = dap("setVariable", variablesReference=corner["variablesReference"], name="y",
                  value="40 + 2")
    assert changed["value"] == dap.variables(corner)["y"]["value"] == "42"
    assert dap.value(dap.variables(corner)["y"]["evaluateName"], level=1) == "42"
    squares = dap("evaluate", expression="squares")
    assert squares["indexedVariables"] == 1000 and not dap.variables(squares, filter="named")
    page = dap.variables(squares, filter="indexed", start=998, count=5, format={"hex": True})
    assert {name: it["value"] for name, it in page.items()} == {
        "[998]": hex(998 ** 2), "[999]": hex(999 ** 2)}
    registers = dap.scope(name="Registers")
    dap("setVariable", variablesReference=registers["variablesReference"], name="r10", value="17")
    assert dap.variables(registers)["r10"]["value"] == "0x11"
    assert dap("setExpression", expression="total", value="9")["value"] == "9"


def test_the_debug_console_takes_expressions_and_commands(dap):
    assert dap.value("right * 21", "repl") == "42"
    assert dap.value("i", "repl", level=1) == "0"  # a variable, though `i` is also a command
    assert dap.value("p/x right", "repl") == "$1 = 0x2"
    assert "in main (" in dap.value(">bt", "repl")
    assert "No symbol" in dap.error("evaluate", expression="nothing")
    assert "Cannot access memory" in dap.error("evaluate", expression="*(int *)0")
    assert dap.error("evaluate", expression="total = 5", context="hover")
    assert dap.value("total", "hover") == "0"
    dap.value("next", "repl")
    dap.wait("continued")
    assert dap.wait("stopped")["reason"] == "step"


def test_completions_replace_the_word_before_the_caret(dap):
    assert dap("completions", text="squ", column=4)["targets"] == \
        [{"label": "squares", "start": 1, "length": 3}]
    assert dap("completions", text="bt\n'\U0001f600' + squ + 1", line=2, column=11)["targets"] == \
        [{"label": "squares", "start": 8, "length": 3}]


def test_a_change_from_the_console_invalidates_the_editors_view(program):
    with DAP(client={"supportsInvalidatedEvent": True}) as dap:
        dap("launch", program=program)
        dap("setFunctionBreakpoints", breakpoints=[{"name": "add"}])
        dap.move("configurationDone")
        dap("setFunctionBreakpoints", breakpoints=[])
        dap.value("total", "repl")
        dap.value("add(1, 2)", "watch")
        dap.value("return 5", "repl")
        assert dap.wait("invalidated")["areas"] == ["variables", "stacks"]
        dap.value("total = 3", "repl")
        assert dap.wait("invalidated")["areas"] == ["variables"]


def test_no_debug_runs_past_breakpoints_and_faults(program):
    with DAP() as dap:
        dap("setFunctionBreakpoints", breakpoints=[{"name": "main"}])
        dap("launch", program=program, args=["crash"], noDebug=True, stopOnEntry=True)
        set_lines(dap, {"line": line("the fault"), "hitCondition": "== 1"})
        dap("configurationDone")
        ending = dap.claim(lambda it: it.get("event") in ("stopped", "exited"))
        assert ending["body"] == {"exitCode": 139}


def test_nothing_precedes_the_answer_to_initialize_and_errors_can_be_shown():
    with DAP("-ex", "echo early\\n") as dap:
        error = dap.send("{odd}")["body"]["error"]
        assert dap.seen[0]["command"] == "initialize" and dap.stream("console") == "early\n"
        assert '"{odd}" is not supported' in error["format"].format(**error["variables"])


def test_a_call_that_never_returns_yields_to_the_editor(dap):
    dap.write(framed(json.dumps({"seq": 99, "type": "request", "command": "evaluate",
                                 "arguments": {"expression": "worker(0)"}}).encode()))
    dap("pause", threadId=1)
    assert "interrupted" in dap.response(99)["message"]
    assert dap.frames()[0]["name"] == "add"


def test_memory_modules_and_disassembly(dap):
    address = dap("evaluate", expression="squares")["memoryReference"]
    for data in (b"\xff", b"\xfe\x00", b"abc\xfb"):
        dap("writeMemory", memoryReference=address, offset=8, data=base64.b64encode(data).decode())
        read = dap("readMemory", memoryReference=address, offset=8, count=len(data))
        assert base64.b64decode(read["data"], validate=True) == data
    assert dap("readMemory", memoryReference="0x0", count=8)["unreadableBytes"] == 8
    assert {"editing", "libc.so.6"} <= {it["name"] for it in dap("modules")["modules"]}

    def addresses(reference, offset, count):
        found = dap("disassemble", memoryReference=reference, instructionOffset=offset,
                    instructionCount=count)["instructions"]
        return [int(it["address"], 16) for it in found]

    forward = addresses("add", 0, 30)
    assert addresses(hex(forward[25]), -25, 30) == forward
    assert addresses("add", 20, 10) == forward[20:]
    assert len(set(addresses("0x1000", -5, 10))) == 10


def test_pause_and_threads(program):
    with DAP() as dap:
        dap("launch", program=program, args=["spin"])
        dap("configurationDone")
        pid = dap.wait("process")["systemProcessId"]
        dap.claim(lambda it: it.get("body", {}).get("output") == "spinning\n")
        assert "running" in dap.error("stackTrace", threadId=1)
        assert dap.move("pause")["reason"] == "pause"
        assert [it["id"] for it in dap("threads")["threads"]] == [1, 2]
        assert dap.frames()[-1]["name"] == "main"
        dap("continue", threadId=1)
        set_lines(dap, {"line": line("in worker")})
        assert dap.wait("stopped")["threadId"] == 2
        dap("continue", threadId=2)
    assert not os.path.exists(f"/proc/{pid}")


@pytest.mark.parametrize("farewell", ["disconnect", "hang up"])
def test_an_attached_process_runs_on(program, farewell):
    with subprocess.Popen([program, "spin"], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            with DAP() as dap:
                dap("attach", pid=process.pid)
                set_lines(dap, {"line": line("in add")})
                dap.move("configurationDone")
                dap.value("done = 1")
                if farewell == "disconnect":
                    dap("disconnect")
            assert process.wait(timeout=120) == 10
        finally:
            process.kill()


def test_the_programs_output_stays_out_of_the_protocol(program):
    with DAP() as dap:
        dap("launch", program=program, args=["forge"])
        dap("configurationDone")
        dap.wait("terminated")
        assert "Content-Length: 2\r\n\r\n{}" in dap.stream("stdout")
        assert dap.stream("stdout").endswith("é no input\n")
        assert dap.stream("stderr") == "to stderr\n"


def test_a_threads_name_stays_text(dap):
    dap.value("thread name a\x1b[2J", "repl")
    assert dap("threads")["threads"][0]["name"].startswith("a\\033[2J (")


def test_a_core_is_paged(core):
    stop = core.wait("stopped")
    assert (stop["reason"], stop["text"]) == ("exception", "SIGSEGV")
    first = core("stackTrace", threadId=1, levels=20)
    assert len(first["stackFrames"]) == 20 and first["totalFrames"] > 20
    assert first["stackFrames"][0]["source"]["path"] == str(SOURCE)
    last = core("stackTrace", threadId=1, startFrame=50, levels=20)
    assert [it["name"] for it in last["stackFrames"]] == ["descend", "main"]
    assert last["totalFrames"] == 52 and not core.frames(startFrame=52)
    assert core.value("depth", level=7) == "7"
    assert "not being run" in core.error("continue", threadId=1)


def test_doubt_and_an_early_end_show_in_the_call_stack(core):
    core.value("set unwind methods scan", "repl")
    core.value("set backtrace limit 3", "repl")
    top, guessed, _, end = core.frames()
    assert top["name"] == "descend" and "presentationHint" not in top
    assert guessed["name"].startswith("[UNRELIABLE] descend (") and not guessed["reliable"]
    assert end["name"].startswith("Backtrace stopped: ") and end["presentationHint"] == "label"
    assert [it["name"] for it in core.frames(startFrame=3, levels=9)] == [end["name"]]
    assert core("scopes", frameId=end["id"])["scopes"] == []


def test_a_remote_arm_program():
    program = programs.build("editing.c", "arm")
    with stubs.qemu_user("arm", program) as stub, DAP() as dap:
        dap("attach", program=str(program), target=stub.address, sysroot=programs.sysroot("arm"),
            stopOnEntry=False)
        set_lines(dap, {"line": line("add returns"), "condition": "left == 2"})
        dap.move("configurationDone")
        assert [it["name"] for it in dap.frames()] == ["add", "main"]
        assert dap.variables(dap.scope())["sum"]["value"] == "4"
        here = dap.frames()[0]["instructionPointerReference"]
        around = dap("disassemble", memoryReference=here, instructionOffset=-3, instructionCount=4)
        assert int(around["instructions"][3]["address"], 16) == int(here, 16)
        dap("continue", threadId=1)
        assert dap.wait("exited") == {"exitCode": 10}


@pytest.mark.parametrize("data, complaint", [
    (framed(b"{not json"), "not valid JSON"),
    (framed(b'"\xff"'), "not valid JSON"),
    (framed(b"[" * 100000), "not valid JSON"),
    (framed(b""), "not valid JSON"),
    (framed(b"[]"), "must be an object"),
    (framed(b'{"type": "request"}'), "command"),
    (framed(b'{"type": "request", "command": "threads", "arguments": 1}'), "arguments"),
    (framed(b'{"type": "request", "command": "fly"}'), "not supported"),
    (framed(b" " * (5 << 20)), "longer than"),
    (b"Content-Length: 99999999999999999999999\r\n\r\n", "longer than"),
    (b"Content-Length: -1\r\n\r\n{}", "invalid Content-Length"),
    (b"Content-Length: 3\r\n\r\n{\"seq\": 1}", "not valid JSON"),
    (b"Content-Type: json\r\n\r\n{}", "lacks its Content-Length"),
    (b"\0" * 200000, "lacks its Content-Length"),
], ids=lambda it: it if isinstance(it, str) else len(it))
def test_a_bad_message_gets_one_error_and_the_connection_survives(data, complaint):
    with DAP() as dap:
        dap.write(data)
        assert dap("threads") == {"threads": []}
        (refusal,) = dap.unclaimed
        assert not refusal["success"] and complaint in refusal["message"]


def test_other_header_fields_and_split_messages_are_taken():
    body = json.dumps({"seq": 99, "type": "request", "command": "threads"}).encode()
    with DAP() as dap:
        for byte in b"Content-Type: application/json\r\n" + framed(body):
            dap.write(bytes([byte]))
        assert dap.response(99)["success"] and not dap.unclaimed


def test_random_arguments_get_one_answer_each(core):
    chance = random.Random(8)
    commands = """stackTrace scopes variables evaluate setVariable setExpression completions modules
        readMemory writeMemory disassemble setBreakpoints setFunctionBreakpoints dataBreakpointInfo
        setDataBreakpoints setInstructionBreakpoints setExceptionBreakpoints next source""".split()
    names = """threadId frameId variablesReference startFrame levels start count offset expression
        name value text memoryReference data instructionOffset instructionCount breakpoints filters
        source startModule moduleCount filter""".split()
    values = [0, 1, 1, 2, 3, 60, -1, 2 ** 63 - 1, -2 ** 63, 1.5, None, "", "depth", "squares",
              "add", "[1]", "é{", {"path": str(SOURCE)},
              [None, "throw", {"line": 5, "name": "add"}],
              [{"dataId": "1 9 0 depth", "instructionReference": "(", "logMessage": "{"}]]
    for _ in range(1500):
        core.send(chance.choice(commands), **{name: chance.choice(values) for name in names})
    assert core.value("depth", level=3) == "3"
