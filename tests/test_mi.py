"""GDB/MI, driven directly."""
import os
import pty
import random
import re
import signal
import subprocess
import tty

import pytest

from rig import cairn, firmware, programs, stubs
from rig.editors import MI, parse_record

SOURCE = programs.SOURCES / "editing.c"


def line(marker):
    return str(programs.line_of(SOURCE, f"/* {marker} */"))


@pytest.fixture
def program():
    return programs.build("editing.c")


@pytest.fixture
def mi(program):
    """Stopped in the first call of add."""
    with MI(program) as client:
        client("-break-insert -t add")
        client.move("-exec-run")
        yield client


def test_the_version_line_suits_clients():
    first = cairn.run("--version").stdout.splitlines()[0]
    assert first.startswith("GNU gdb (cairn ") and first.endswith(") 13.1.0")
    with MI() as mi:
        mi("-gdb-version")
        assert mi.stream("~").startswith(first)


def test_a_session_gives_the_answers_that_gdb_gives(program):
    commands = [
        f"-break-insert --source {SOURCE} --line {line('add returns')}",
        '-break-condition 1 left > 0', "-exec-run", "-break-list", "-stack-list-frames",
        "-stack-info-depth", "-stack-info-depth 1", "-stack-list-arguments 0 0 0",
        "-stack-list-arguments --simple-values 0 0", "-stack-list-locals 1",
        "-stack-list-variables --no-values", "-stack-list-variables --simple-values",
        "-var-create - * sum", '-var-create --thread 1 --frame 1 box * "first.corners"',
        "-var-list-children --all-values box", "-var-list-children 1 box.1",
        "-var-assign box.1.y 40+2", "-var-update 1 *", "-var-set-format box.1.y hexadecimal",
        "-var-show-attributes box", "-var-info-type box.1", "-var-info-num-children box",
        "-var-delete -c box", "-stack-info-frame", "-exec-finish", "-var-update 1 var1",
        "-break-delete 1", "-break-watch total", "-exec-continue", "-break-disable 2",
        "-exec-step", "-exec-step", "-exec-step-instruction",
        '-data-evaluate-expression "squares[3]@2"',
        "-data-read-memory-bytes -o 4 squares 8", "-data-read-memory squares x 2 2 3 .",
        "-data-write-memory-bytes &squares[1] 0102 4", "-data-read-memory squares d 4 1 2",
        "-gdb-show print elements", "-thread-list-ids", "-no-such-command", "-exec-continue"]

    def transcript(debugger):
        with MI(program, debugger=debugger) as mi:
            for command in commands:
                result = mi.send(command)
                yield result
                if result["kind"] == "^running":
                    yield mi.wait("*stopped")

    def comparable(it):
        if isinstance(it, dict):
            ours = ("method", "reliable", "end", "core", "hdr")
            return {name: comparable(value) for name, value in it.items() if name not in ours}
        if isinstance(it, list):
            return [comparable(item) for item in it]
        return re.sub("0x7fff[0-9a-f]+", "STACK", it)  # GDB adds to the environment

    for ours, theirs in zip(transcript(cairn.CAIRN), transcript("gdb"), strict=True):
        assert comparable(ours) == comparable(theirs)


def test_thread_and_frame_options_last_for_one_command(mi):
    assert mi.value("first.corners[1].x", "--thread 1 --frame 1") == "3"
    assert mi("-stack-info-frame")["frame"]["func"] == "add"
    mi("-stack-select-frame 1")
    assert mi("-stack-info-frame")["frame"]["func"] == "main"
    assert "Invalid thread id" in mi.error("-stack-list-frames --thread 9")
    assert "No frame at level" in mi.error("-stack-list-locals --thread 1 --frame 9 1")


def test_console_commands_are_announced(mi):
    mi('-interpreter-exec console "print left + 40"')
    assert "$1 = 40\n" in mi.stream("~")
    mi("up")
    assert mi.wait("=thread-selected")["frame"]["func"] == "main"
    mi(f'-interpreter-exec console "break {line("main returns")}"')
    number = mi.wait("=breakpoint-created")["bkpt"]["number"]
    mi.write(f"commands {number}\nprint total\nend\n".encode())
    assert mi.move('-interpreter-exec console "continue"')["bkptno"] == number
    assert "Undefined command" in mi.error("nonsense")
    assert f"Breakpoint {number}, main (" in mi.stream("~") and "$2 = 10\n" in mi.stream("~")


def test_variable_objects_follow_their_frame(mi):
    mi("-var-create --thread 1 --frame 1 shape * first.next")
    mi("-var-create bound * left")
    mi("-var-create floating @ i+0", "^error")
    mi("-var-create --thread 1 --frame 1 floating @ i")
    assert mi('-var-create once * "total += 100"')["value"] == "100"
    assert mi("-var-evaluate-expression -f hex once")["value"] == "0x64"
    mi("-var-set-frozen once 1")
    children = mi("-var-list-children --simple-values shape")["children"]
    assert [(it["exp"], "value" in it) for it in children] == [
        ("name", True), ("corners", False), ("next", True)]
    path = mi("-var-info-path-expression shape.corners")["path_expr"]
    assert mi.value(path, "--thread 1 --frame 1") == "{{x = 5, y = 6}, {x = 7, y = 8}}"
    assert mi.value("total") == "100"
    mi.move("-exec-finish")
    mi.value("second.next = &first")
    changes = {it["name"]: it["in_scope"] for it in mi("-var-update *")["changelist"]}
    assert changes == {"shape.next": "true", "bound": "false"}
    mi("-var-create all * squares")
    page = mi("-var-list-children 1 all 998 1005")
    assert [it["value"] for it in page["children"]] == ["996004", "998001"]
    assert mi("-var-delete shape")["ndeleted"] == "4"
    assert mi.error("-var-update shape.next") == "Variable object not found"


def test_registers_and_disassembly(mi):
    names = mi("-data-list-register-names")["register-names"]
    pc, frame = names.index("rip"), mi("-stack-info-frame")["frame"]
    (shown,) = mi(f"-data-list-register-values x {pc}")["register-values"]
    assert int(shown["value"], 16) == int(frame["addr"], 16)
    mi("-data-list-changed-registers")
    mi(f"-data-write-register-values x {names.index('r10')} 0x1234")
    assert mi("-data-list-changed-registers")["changed-registers"] == [str(names.index("r10"))]
    mi("-var-create register * $r10")
    assert mi("-var-assign register 7")["value"] == mi.value("$r10") == "7"
    whole = mi("-data-disassemble -a add -- 2")["asm_insns"]
    assert whole[0]["opcodes"] == "55" and whole[-1]["inst"].startswith("ret")
    lines = mi('-data-disassemble -s $pc -e "$pc + 12" -- 5')["asm_insns"]
    assert [it["line"] for it in lines] == [line("in add"), line("add returns")]
    assert lines[0]["line_asm_insn"][0]["address"] == frame["addr"]
    by_line = mi(f"-data-disassemble -f editing.c -l {line('in add')} -n 3 -- 0")
    assert len(by_line["asm_insns"]) == 3
    assert "Cannot access memory" in mi.error("-data-disassemble -s 0 -e 8 -- 0")


def test_a_running_program_is_watched_and_interrupted(program):
    with MI("--args", program, "spin") as mi:
        mi("-gdb-set mi-async on")
        assert mi("-list-target-features")["features"] == ["async"]
        mi("-exec-run", "^running")
        pid = mi.wait("=thread-group-started")["pid"]
        assert mi("-list-thread-groups")["groups"][0]["pid"] == pid
        mi.claim(lambda it: it["kind"] == "=thread-created" and it["id"] == "2")
        assert [it["state"] for it in mi("-thread-info")["threads"]] == ["running"] * 2
        assert "running" in mi.error("-stack-list-frames")
        assert "running" in mi.error("next")
        mi(f"-break-insert -t editing.c:{line('in worker')}")
        assert mi.wait("*stopped")["thread-id"] == "2"
        mi.claim(lambda it: it["kind"] == "=library-loaded" and "libc" in it["id"])
        mi("-exec-continue", "^running")
        mi("-exec-interrupt --all")
        assert mi.wait("*stopped")["signal-name"] == "SIGINT"
        mi("-exec-continue", "^running")
        mi.process.send_signal(signal.SIGINT)
        assert mi.wait("*stopped")["signal-name"] == "SIGINT"
        mi("-gdb-set var done = 1")
        assert mi.move("-exec-continue")["exit-code"] == "012"
        mi.claim(lambda it: it["kind"] == "=thread-exited" and it["id"] == "2")
        mi.wait("=thread-group-exited")


def test_piped_commands_wait_for_each_stop(program):
    script = "-break-insert add\r\n-exec-run\r\n7-data-evaluate-expression right"
    output = cairn.run("-q", "-i=mi2", program, input=script).stdout
    assert '7^done,value="2"\n(gdb) \n' in output


def test_an_attached_process_outlives_the_session(program):
    with subprocess.Popen([program, "spin"], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            with MI() as mi:
                mi(f"-target-attach {process.pid}")
                assert len(mi("-thread-info")["threads"]) == 2
                mi("-break-insert add")
                mi("-gdb-set var done = 1")
                mi("-gdb-exit", "^exit")
            assert process.wait(timeout=120) == 10
        finally:
            process.kill()


def test_the_programs_output_stays_out_of_the_protocol(program):
    with MI("--args", program, "forge", stderr=subprocess.STDOUT) as mi:
        mi("-break-insert add")
        mi.move("-exec-run")
        assert mi.stream("@").startswith('^error,msg="forged"\n(gdb) \n')
        assert mi.stream("@").endswith("\\xffé no input\nto stderr\n")
        assert mi.value("chatter()") == "7"
        assert mi.stream("@").endswith(" 2999\n")
        mi("shell echo '*stopped'")
        assert mi.stream("~").endswith("*stopped\n")


def test_a_core_has_frames_that_say_how_they_were_found(program):
    with MI(program) as mi:
        mi(f"-target-select core {programs.crash(program, 'crash')}", "^connected")
        mi.wait("=thread-created")
        whole = mi("-stack-list-frames")
        assert [it["func"] for it in whole["stack"]] == ["descend"] * 51 + ["main"]
        assert [it["method"] for it in whole["stack"][:2]] == ["registers", "cfi"]
        assert {it["reliable"] for it in whole["stack"]} == {"true"} and whole["end"] == "outermost"
        assert mi("-stack-list-frames 50 60")["stack"] == whole["stack"][50:]
        assert "Not enough frames" in mi.error("-stack-list-frames 52 60")
        assert "not being run" in mi.error("-exec-continue")
        mi("-gdb-set unwind methods scan")
        guessed = mi("-stack-list-frames 1 1")["stack"][0]
        assert (guessed["method"], guessed["reliable"]) == ("scan", "false")
        assert f"UNRELIABLE: {guessed['doubt']}" in mi.stream("&")


def test_a_remote_arm_program():
    program = programs.build("editing.c", "arm")
    with stubs.qemu_user("arm", program) as stub, MI("--sysroot", programs.sysroot("arm")) as mi:
        mi(f'-file-exec-and-symbols "{program}"')
        mi(f"-target-select remote {stub.address}", "^connected")
        mi.wait("=thread-created")
        mi.wait("*stopped")
        mi("-break-insert add")
        frame = mi.move("-exec-continue")["frame"]
        assert (frame["arch"], frame["line"], len(frame["addr"])) == ("arm", line("in add"), 10)
        assert frame["args"] == [{"name": "left", "value": "0"}, {"name": "right", "value": "2"}]
        assert mi.move("-exec-next")["frame"]["line"] == line("add returns")
        assert mi.move("-exec-finish")["return-value"] == "2"
        assert mi("-data-list-register-names 15")["register-names"] == ["pc"]
        assert mi("-data-disassemble -a add -- 0")["asm_insns"][0]["inst"].startswith("push")
        mi("-break-delete")
        assert mi.move("-exec-continue")["reason"] == "exited"


def test_disconnecting_from_a_running_program(program):
    with stubs.gdbserver(program, "spin") as stub, MI(program) as mi:
        mi("-gdb-set mi-async on")
        mi(f"-target-select remote {stub.address}", "^connected")
        mi("-exec-continue", "^running")
        stub.wait_for_output("spinning")
        mi("-target-disconnect")
        assert mi("-thread-info")["threads"] == []


@pytest.mark.parametrize("version", ["mi2", "mi3"])
def test_several_locations_take_the_shape_of_the_version(version, tmp_path):
    source = tmp_path / "overloads.cc"
    source.write_text("int f(int) { return 1; }\nint f(char) { return 2; }\nint main() {}\n")
    with MI(programs.build(source), version=version) as mi:
        result = mi("-break-insert f")
        found = result["bkpt"]["locations"] if version == "mi3" else result["values"][1:3]
        assert [(it["number"], it["line"]) for it in found] == [("1.1", "1"), ("1.2", "2")]


@pytest.mark.parametrize("version, script", [("mi3", '{"up","bt"}'), ("mi", '["up","bt"]')])
def test_a_script_takes_the_shape_of_the_version(program, version, script):
    commands = "-break-insert add\n-break-commands 1 up bt\n-break-list\n"
    assert f"script={script}" in cairn.run("-q", f"-i={version}", program, input=commands).stdout


def test_a_breakpoint_that_has_gone_does_not_spare_the_others(mi):
    numbers = [mi(f"-break-insert {name}")["bkpt"]["number"] for name in ("add", "descend")]
    mi(f"-break-delete {numbers[0]} 1 {numbers[1]}")
    assert mi("-break-list")["BreakpointTable"]["body"] == []
    assert "No breakpoint number 1." in mi.stream("~")


def test_memory_is_read_on_both_sides_of_a_hole(mi):
    page = int(mi.value("(long)mmap(0, 3 * 4096, 3, 0x22, -1, 0)"))
    assert mi.value(f"(int)munmap({page + 4096}, 4096)") == "0"
    blocks = mi(f"-data-read-memory-bytes {page + 4094} 4101")["memory"]
    assert [(int(it["offset"], 16), it["contents"]) for it in blocks] == [
        (0, "0000"), (4098, "000000")]
    assert "Unable to read" in mi.error(f"-data-read-memory-bytes {page + 4096} 4096")


def test_variable_objects_outlive_a_rebuild(tmp_path):
    source, program = tmp_path / "again.c", tmp_path / "again"

    def build(text):
        source.write_text(f"{text}\nint main(void) {{ return 0; }}\n")
        program.unlink(missing_ok=True)
        subprocess.run(["gcc", "-g", source, "-o", program], check=True)

    build("struct { int a; } watched = {1}; int gone = 2;")
    with MI(program) as mi:
        mi.move("-exec-run --start")
        mi("-var-create watched * watched")
        mi("-var-create gone * gone")
        mi("-var-list-children watched")
        build("long first[9] = {7}; struct { int a; } watched = {3};")
        mi.move("-exec-run --start")
        changes = {it["name"]: it for it in mi("-var-update 1 *")["changelist"]}
        assert changes["watched.a"]["value"] == "3" and changes["gone"]["in_scope"] == "false"


def test_containers_report_new_lengths_and_new_keys(tmp_path):
    source = tmp_path / "keys.cc"
    source.write_text("#include <map>\nint main() { std::map<int, int> m{{5, 50}};\n"
                      "m[7] = 70;\nm[3] = 30;\n}\n")
    with MI(programs.build(source)) as mi:
        def children():
            return {it["exp"]: it["value"] for it in mi("-var-list-children 1 m")["children"]}

        def change():
            mi.move("-exec-next")
            (only,) = mi("-var-update *")["changelist"]
            return only["new_num_children"], only["type_changed"]

        mi("-enable-pretty-printing")
        mi("-break-insert 3")
        mi.move("-exec-run")
        assert mi("-var-create pointer * &m")["displayhint"] == "array"
        mi("-var-delete pointer")
        mi("-var-create m * m")
        assert children() == {"[5]": "50"}
        assert change() == ("2", "false")
        assert change() == ("3", "true")
        assert children() == {"[3]": "30", "[5]": "50", "[7]": "70"}


def test_what_vs_code_and_eclipse_send_before_they_run(program, tmp_path):
    settings = ["target-async on", "auto-solib-add on", 'solib-search-path "/lib:"', "language c",
                "stop-on-solib-events 1", "breakpoint pending on", "detach-on-fork on",
                "python print-stack none", "print object on", "print sevenbit-strings on",
                "host-charset UTF-8", "target-charset UTF-8", "target-wide-charset UTF-32",
                "pagination off", "non-stop off", "solib-absolute-prefix /",
                "env GREETING = hi",
                '--thread-group i1 args echo "a b"']
    with MI(version="mi2") as mi:
        for setting in settings:
            mi(f"-gdb-set {setting}")
        assert "thread-info" in mi("-list-features")["features"]
        mi(f"-environment-cd {tmp_path}")
        mi(f"-file-exec-and-symbols --thread-group i1 {program}")
        mi('-interpreter-exec console "show endian" "show architecture"')
        assert "little endian" in mi.stream("~") and "i386:x86-64" in mi.stream("~")
        assert mi.move("-exec-run --thread-group i1 --start")["frame"]["func"] == "main"
        assert mi.move(f"-exec-until editing.c:{line('calls add')}")["reason"] == "location-reached"
        assert mi.stream("@") == f"a b|hi|{tmp_path}\n"
        mi("-break-insert -t add")
        mi.move("-exec-continue")
        assert mi("-exec-return 5")["frame"]["func"] == "main"
        mi(f"-break-insert -t editing.c:{line('main returns')}")
        assert mi.move(f"-exec-jump editing.c:{line('main returns')}")["reason"] == "breakpoint-hit"


def test_settings_with_one_value_take_it_and_refuse_others():
    taken = ["verbose off", "editing on", "auto-load safe-path /", "auto-load python-scripts off",
             "print symbol on", "print entry-values no", "disassemble-next-line off",
             "style sources off", "input-radix 10", "disassembly-flavor att"]
    with MI() as mi:
        for setting in taken:
            mi(f"-gdb-set {setting}")
        assert "UTF-8" in mi.error("-gdb-set charset EBCDIC-US")
        assert "decimal" in mi.error("-gdb-set input-radix 16")


def test_what_cortex_debug_sends_to_load_firmware(tmp_path):
    image = firmware.build()
    support = tmp_path / "support.init"
    support.write_text("def PokeWord\n\tset language c\n\tset *0x20008000 = $arg0\n"
                       "\tset *0x20008000 |= 0x10\n\tset language auto\nend")
    with stubs.qemu_system(firmware.MACHINE, image) as stub, MI(version="mi2") as mi:
        mi("-gdb-set mi-async on")
        for command in ["print demangle on", "print asm-demangle on", "output-radix 0xa",
                        "input-radix 0xa", "mem inaccessible-by-default off"]:
            mi(f'-interpreter-exec console "set {command}"')
        mi(f'-interpreter-exec console "source {support}"')
        mi(f'-file-exec-and-symbols "{image}"')
        mi(f"-target-select extended-remote {stub.address}", "^connected")
        mi.wait("*stopped")
        assert int(mi("-target-download")["load-size"]) > 0
        assert mi.wait("+download")["values"][0]["section"] == ".text"
        mi('-interpreter-exec console "monitor system_reset"')
        mi("-break-insert -t --function main")
        assert mi.move("-exec-continue --all")["frame"]["func"] == "main"
        names = mi("-data-list-register-names")["register-names"]
        assert len(mi("-data-list-register-values N")["register-values"]) == len(names)
        mi('-interpreter-exec console "PokeWord 3"')
        assert mi("-data-read-memory-bytes 0x20008000 4")["memory"][0]["contents"] == "13000000"
        mi("-target-disconnect")


def test_a_breakpoint_by_the_path_where_the_source_is_now(tmp_path):
    program = programs.build("editing.c", flags=f"-g -fdebug-prefix-map={programs.SOURCES}=/gone")
    moved = tmp_path / "a b" / "editing.c"
    moved.parent.mkdir()
    moved.write_text(SOURCE.read_text())
    with MI(program) as mi:
        insert = f'-break-insert --source "{moved}" --line {line("in add")}'
        assert "No source file" in mi.error(insert)
        mi(f'-gdb-set substitute-path /gone "{moved.parent}"')
        assert mi(insert)["bkpt"]["fullname"] == str(moved)
        spelt = f'{moved}:{line("add returns")}'
        added = mi(f'-break-insert "{spelt}"')["bkpt"]
        assert (added["line"], added["original-location"]) == (line("add returns"), spelt)


def test_new_ui_speaks_on_a_terminal_beside_the_console(program):
    master, slave = pty.openpty()
    tty.setraw(slave)
    with MI("-ex", f"new-ui mi {os.ttyname(slave)}", program, version="console") as mi, \
            open(master, "wb") as mi.input, open(master, "rb", closefd=False) as mi.output:
        mi("-break-insert add")
        assert mi.move("-exec-run")["frame"]["func"] == "add"
        mi.process.stdin.write(b"next\n")
        mi.process.stdin.flush()
        assert mi.wait("*stopped")["frame"]["line"] == line("add returns")
        mi.process.stdin.write(b"up\n")
        mi.process.stdin.flush()
        assert mi.wait("=thread-selected")["frame"]["func"] == "main"
        mi("-gdb-exit", "^exit")
    os.close(slave)


def test_records_have_the_fields_of_the_manual(mi):
    assert mi("-catch-throw")["bkpt"]["what"] == "exception throw"
    number = mi("-break-insert -g i1 main")["bkpt"]["number"]
    mi(f"-break-disable {number}.1")
    [breakpoint] = mi(f"-break-info {number}")["BreakpointTable"]["body"]
    assert [it["enabled"] for it in breakpoint["locations"]] == ["n"]
    assert [os.path.basename(it["file"]) for it in
            mi("-file-list-exec-source-files --basename -- ^ed")["files"]] == ["editing.c"]
    assert "not being debugged" in mi.error("-target-detach 1")
    mi("-var-create --thread 1 --frame 1 corner * first.corners[1]")
    mi("-var-set-format corner hexadecimal")
    assert mi("-var-list-children 1 corner")["children"][0]["value"] == "3"
    mi("-var-set-frozen corner.x 1")
    assert [it.get("frozen") for it in mi("-var-list-children corner")["children"]] == ["1", None]


def test_a_qualified_name_is_the_whole_name(tmp_path):
    (tmp_path / "a.cc").write_text("namespace n { void f() {} }\nvoid f() {}\nint main() {}")
    subprocess.run(["g++", "-g", "a.cc", "-o", "a"], cwd=tmp_path, check=True)
    with MI(tmp_path / "a") as mi:
        assert mi("-break-insert --qualified f")["bkpt"]["line"] == "2"
        mi("break -q f")
        assert mi.wait("=breakpoint-created")["bkpt"]["line"] == "2"


def test_the_stop_hook_runs_and_an_ampersand_is_taken(program, tmp_path):
    (tmp_path / "hook").write_text("define hook-stop\nset $stops = $stops + 1\nend\nset $stops = 0")
    with MI("-x", tmp_path / "hook", program) as mi:
        mi("-break-insert add")
        mi.move("run &")
        assert mi.move("next&")["frame"]["line"] == line("add returns")
        assert mi.value("$stops") == "2"
        mi("-break-delete")
        mi.move("continue &")
        assert mi("-list-thread-groups")["groups"][0]["exit-code"] == "012"


def test_bad_lines_get_errors_and_the_session_goes_on(mi):
    assert mi.send("-nonsense")["code"] == "undefined-command"
    assert "longer than" in mi.error("-data-evaluate-expression " + "1+" * (3 << 20))
    for command in ['-data-evaluate-expression "1', '-data-evaluate-expression "1\\', "-",
                    "-data-evaluate-expression 1\0", "-stack-list-frames --thread", "-var-create",
                    "-stack-list-frames x y", "-break-insert -z main", "-break-insert --source x",
                    "-data-read-memory-bytes squares 99999999999", "-gdb-set non-stop on",
                    "-data-write-memory-bytes squares 0g", "-data-list-register-values x 9999",
                    "-data-disassemble -s add", "-interpreter-exec python 1"]:
        assert mi.error(command)
    assert mi.value("right") == "2"


def test_random_arguments_get_one_answer_each(program):
    """Every command that only looks, with seeded words for arguments."""
    chance = random.Random(8)
    names = """break-insert break-watch break-condition break-commands break-info dprintf-insert
        data-disassemble data-evaluate-expression data-read-memory data-read-memory-bytes
        data-write-memory-bytes data-list-register-values data-write-register-values complete
        stack-list-frames stack-list-arguments stack-list-locals stack-info-depth thread-info
        stack-select-frame thread-select list-thread-groups var-create var-create var-update
        var-list-children var-assign var-delete var-set-format var-evaluate-expression""".split()
    words = """0 1 2 -1 99999999999999999999 0x7fffffffffffffff * @ - -- -o -s -e -a -c -f v v.0
        x "" "\\377" squares descend depth $pc --thread --frame --all-values --line é \\ """.split()
    lines = [f"{number}-{chance.choice(names)} {' '.join(chance.choices(words, k=number % 6))}"
             for number in range(2000)]
    output = cairn.run("-q", "-i=mi", program, programs.crash(program, "crash"),
                       input="\n".join(["-var-create v * squares", *lines])).stdout
    records = [parse_record(it) for it in output.splitlines() if it != "(gdb) "]
    assert [it["token"] for it in records if it["kind"][0] == "^"] == ["", *map(str, range(2000))]
