"""Options, exit statuses, command files and the command language."""
import json
import os
import random
import signal
import subprocess

import pytest

from rig import cairn, programs, workspace


@pytest.fixture
def program():
    return programs.build("five_crashes.c")


@pytest.fixture
def core(program):
    return programs.crash(program, "segfault")


def output(*commands, **options):
    return cairn.batch(commands, **options).stdout


def failure(*commands):
    done = cairn.batch(commands, status=1)
    assert done.stderr.count("\n") == 1, done.stderr
    return done.stderr


def test_every_way_to_name_the_inputs(program, core):
    forms = [[program, core], [core, program], [core], ["-c", core, program], [f"--core={core}"],
             ["-ex", f"file {program}", "-ex", f"core-file {core}"], ["--", program, core]]
    for form in forms:
        late = [*form, "-ex", "bt"] if form[0] != "--" else ["-ex", "bt", *form]
        (line,) = cairn.run("--batch", "-json", *late).stdout.splitlines()
        assert cairn.functions(json.loads(line)) == ["crash", "inlined", "outer", "main"], form


def test_paths_with_spaces_and_quotes(program, tmp_path):
    path = tmp_path / "it's a program"
    path.symlink_to(program)
    for typed in (path, f'"{path}"', str(path).replace(" ", "\\ ").replace("'", "\\'"),
                  f"~/{path.name}"):
        assert "main in section" in output(f"file {typed}", "info symbol main",
                                           env={**os.environ, "HOME": str(tmp_path)})


def test_arguments_reach_the_program_as_they_are():
    words = ["a b", "$HOME", "", "it's", "-batch", "*", ";x"]
    shown = cairn.run("-batch", "-ex", "run", "--args", "printf", "<%s>", *words).stdout
    assert "".join(f"<{word}>" for word in words) in shown


@pytest.mark.parametrize("arguments", [
    ["--nonsense"], ["-ex"], ["--args"], ["-p", "x"], ["-p", "1", "-c", "core"], ["a", "b", "c"],
    ["--interpreter=tui"]])
def test_wrong_calls(arguments):
    done = cairn.run(*arguments, status=2)
    assert done.stdout == "" and "--help" in done.stderr


def test_help_and_version():
    assert "cairn triage" in cairn.run("--help").stdout
    assert cairn.run("-version").stdout == output("show version")


def test_a_batch_goes_on_after_a_failure_and_reports_it():
    done = cairn.batch(["echo a", "bt", "echo b"], status=1)
    assert (done.stdout, done.stderr) == ("ab", "No stack.\n")
    assert output("quit 7", "echo unreached", status=7) == ""


def test_an_input_that_cannot_be_opened_is_the_only_error(program, tmp_path):
    (tmp_path / "notes").write_text("not a core")
    for arguments in ([tmp_path / "missing"], [program, tmp_path / "notes"], [tmp_path]):
        done = cairn.batch(["bt"], *arguments, status=1)
        assert done.stderr.count("\n") == 1 and str(arguments[-1]) in done.stderr


def test_json_holds_nothing_but_objects(program, core):
    objects = cairn.batch_json(
        ["echo a\\n\\377\\033", "nonsense", "shell echo b", "show confirm", "help bt"],
        program, core, status=1)
    assert objects[0] == {"output": "a\n\\377\\033"} and "nonsense" in objects[1]["error"]
    assert objects[2:4] == [{"output": "b\n"}, {"setting": "confirm", "value": "on"}]
    assert "Usage: backtrace" in objects[4]["output"] and len(objects) == 5


def test_a_launched_program_cannot_write_among_the_objects():
    done = cairn.batch(["run"], "--json", "--args", "echo", '{"forged": 1}')
    assert json.loads(done.stdout) == {"stopped": "exited", "status": 0}
    assert done.stderr == '{"forged": 1}\n'


def test_a_relative_program_is_the_same_after_cd(program):
    assert "in main " in cairn.batch(["cd /", "starti", "advance main", "info frame"],
                                     program.name, cwd=program.parent).stdout


def test_an_ampersand_never_reaches_the_shell(program):
    assert "background" in cairn.batch(["run &"], program, status=1).stderr


def test_a_baud_rate_is_no_process_id():
    assert cairn.batch(["show serial baud"], "-b", "115200").stdout == "serial baud is 115200.\n"


def test_a_full_disk_is_a_failure():
    with open("/dev/full", "w") as full:
        done = subprocess.run([cairn.CAIRN, "-batch", "-ex", "help"], stdout=full,
                              stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "No space left" in done.stderr


@pytest.mark.parametrize("ending, status", [
    ("close", 1), (signal.SIGINT, 1), (signal.SIGTERM, 143)])
def test_an_endless_loop_can_be_ended(ending, status):
    command = [cairn.CAIRN, "-batch", "-ex", "while 1", "-ex", "echo y\\n", "-ex", "end"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.readline()
        if ending == "close":
            process.stdout.close()
        else:
            process.send_signal(ending)
            process.stdout.read()
    assert process.returncode in ((0, 1) if ending == "close" else (status,))


SCRIPT = """# a comment
define twice
  echo $arg0$arg0:$argc\\n
end

set $i = 0
while $i < 9
  set $i = $i + 1
  if $i == 2
    loop_continue
  else
    if $i > 3
      loop_break
    end
  end
  eval "twice %d é", \\
    $i
end
echo done\\n
"""


@pytest.mark.parametrize("saved", [
    SCRIPT, SCRIPT.replace("\n", "\r\n"), SCRIPT.replace("\n", "\r"), "\ufeff" + SCRIPT,
    SCRIPT.rstrip(), "\ufeff" + SCRIPT.replace("\n", "\r\n").rstrip(), SCRIPT.replace("  ", "\t"),
    SCRIPT.replace("end\n", "end  \n")],
    ids=["clean", "crlf", "cr", "bom", "unterminated", "windows", "tabs", "trailing"])
def test_command_files_as_people_save_them(saved, tmp_path):
    path = tmp_path / "commands"
    path.write_bytes(saved.encode())
    expected = "11:2\n33:2\ndone\n"
    assert cairn.run("-batch", "-x", path).stdout == output(f"source {path}") == expected
    assert cairn.run("-batch", "-x", "/dev/stdin", input=saved).stdout == expected


def test_commands_from_a_pipe():
    done = cairn.run("-q", input="\ufeffif 1\r\necho a\r\nend\r\n\r\nnonsense\r\necho b")
    assert done.stdout == "ab" and "nonsense" in done.stderr


def test_faults_in_a_command_file_are_named(tmp_path):
    path = tmp_path / "commands"
    for contents, message in [("echo a\nbt\necho b".encode(), f"{path}:2: No stack."),
                              ("bt\n".encode("utf-16"), "UTF-16"), (b"if 1\n", 'no "end"'),
                              ("set\u00a0confirm off".encode(), "no-break space"),
                              ("printf “a”".encode(), "curly quotes"),
                              (f"source {path}".encode(), "nested more than")]:
        path.write_bytes(contents)
        assert message in failure(f"source {path}")


def test_only_the_users_own_init_file_is_run(tmp_path):
    (tmp_path / "config/cairn").mkdir(parents=True)
    (tmp_path / "config/cairn/init").write_text("echo mine,")
    for name in (".gdbinit", ".cairninit", "init"):
        (tmp_path / name).write_text("echo planted,")

    def shown(*options, config=tmp_path / "config"):
        environment = {**os.environ, "XDG_CONFIG_HOME": str(config), "HOME": str(tmp_path)}
        return cairn.run("-batch", "-ex", "echo late", "-iex", "echo early,", *options,
                         cwd=tmp_path, env=environment).stdout

    assert shown() == "mine,early,late"
    assert shown("-nx") == shown(config="config") == "early,late"


def test_debuginfod_can_be_turned_off(tmp_path):
    program = programs.build("five_crashes.c", flags="-Wl,--build-id", strip=True)
    build_id = subprocess.check_output(["readelf", "-n", program], text=True) \
        .split("Build ID: ")[1].split()[0]
    environment = {**os.environ, "DEBUGINFOD_URLS": f"file://{tmp_path}/server"}
    for setting in ("off", "on"):
        cache = environment["DEBUGINFOD_CACHE_PATH"] = str(tmp_path / setting)
        cairn.batch([f"set debuginfod enabled {setting}", "info line main"], program,
                    env=environment, status=1)
        assert os.path.exists(f"{cache}/{build_id}") == (setting == "on")


def test_abbreviations():
    assert output("i thr") == output("info threads") == "No threads.\n"
    assert output("set pagi of", "sho pagination") == "pagination is off.\n"
    assert failure("t a a bt") == "No stack.\n"
    assert "No\tNo\tYes" in output("handle SIGINT nos nopr pa", "info signals SIGINT")
    assert 'Ambiguous command "di": ' in failure("di")
    assert 'Undefined info command: "zzz"' in failure("info zzz")


def test_gdbs_short_forms_mean_what_they_do_there():
    meanings = {"b": "break", "br": "break", "c": "continue", "cont": "continue", "d": "delete",
                "f": "frame", "l": "list", "n": "next", "p": "print", "q": "quit", "r": "run",
                "s": "step", "si": "stepi", "ni": "nexti", "u": "until", "fin": "finish",
                "disas": "disassemble", "ba": "backtrace", "t a": "thread apply", "dow": "down",
                "i b": "info breakpoints", "i r": "info registers", "i lo": "info locals",
                "i sh": "info sharedlibrary", "tb": "tbreak", "k": "kill", "det": "detach",
                "tar rem": "target remote", "disp": "display", "dis": "disable", "wa": "watch"}
    assert output(*[f"help {short}" for short in meanings]) == \
        output(*[f"help {name}" for name in meanings.values()])


def test_settings_check_their_values():
    assert output("set backtrace limit 5", "with backtrace limit unlimited -- show backtrace limit",
                  "show backtrace limit") == \
        "backtrace limit is unlimited.\nbacktrace limit is 5.\n"
    assert '"on" or "off"' in failure("set confirm maybe")
    assert output("set listsize 2 + 2", "show listsize") == "listsize is 4.\n"
    assert "number" in failure("set listsize -3")
    assert "auto, on, off" in failure("set backtrace fold o")
    assert 'Undefined set command: "nonsense"' in failure("set nonsense off")
    assert "guess" in failure("set unwind methods guess")


def test_aliases_and_documented_commands():
    assert output("alias say = echo", "alias hi = echo hello", "say a", "hi you", "define d1",
                  "end", "document d1", "if it helps", "end", "help d1") == \
        "ahello youif it helps\n"
    assert "built in" in failure("define bt", "end")
    assert "nested" in failure("define again", "again", "end", "again")


def test_hooks():
    assert output("define hook-echo", "echo <", "end", "define hookpost-echo", 'printf ">"',
                  "end", "echo a") == "<>a>"
    assert "Undefined" in failure("define hook-nonsense", "end")


@pytest.mark.parametrize("script, status", [
    ("exit 7", 7), ("kill -KILL $$", 137), ("kill $$", 255)])
def test_the_childs_result(script, status):
    cairn.batch(["run"], "-return-child-result", "--args", "sh", "-c", script, status=status)


def test_shell_pipe_and_logging(tmp_path):
    shown = output(f"cd {tmp_path}", "echo a\\n", "!echo b", "| echo c\\n | tr c d",
                   "set logging file log", "set logging on", "pwd", "set logging off", "echo e")
    logged = f"Working directory {tmp_path}.\n"
    assert shown == f"a\nb\nd\n{logged}e" and (tmp_path / "log").read_text() == logged
    assert (tmp_path / "log").stat().st_mode & 0o077 == 0


def test_completion(program):
    lines = cairn.batch(["complete backt", "complete info regis", "complete set confirm o",
                         "complete disassemble oute"], program).stdout.splitlines()
    assert lines == ["backtrace", "info registers", "set confirm off", "set confirm on",
                     "disassemble outer"]
    typed = ["list five_", "list five_crashes.c:ha", "list oute", "thread apply 1-2 -q backt"]
    assert cairn.batch([f"complete {line}" for line in typed], program).stdout.splitlines() == \
        ["list five_crashes.c:", "list five_crashes.c:handler", "list outer",
         "thread apply 1-2 -q backtrace"]


def test_file_names_are_completed_unless_they_would_type_a_second_command(tmp_path):
    for name in ("one", "other\nshell true"):
        (tmp_path / name).touch()
    assert output(f"complete source {tmp_path}/o") == f"source {tmp_path}/one\n"


def test_a_breakpoint_that_has_gone_does_not_spare_the_others(program):
    done = cairn.batch(["break main", "break outer", "delete 1 7 8 2", "info breakpoints"], program,
                       status=1)
    assert done.stderr == "No breakpoint number 7.\nNo breakpoint number 8.\n"
    assert done.stdout.endswith("No breakpoints or watchpoints.\n")


def test_saved_breakpoints_read_back(tmp_path):
    program = programs.build("editing.c")
    made = ["rbreak editing.c:^\\(add\\|worker\\)$", "commands", "silent", "if 1", "bt", "end",
            "end", "tbreak -source editing.c -line 25 if sum > 1", "disable $bpnum.1",
            "break -function main", "ignore $bpnum 2", 'dprintf descend,"%d\\n", depth',
            "watch total", "disable $bpnum", "tcatch syscall write"]
    table = cairn.batch([*made, f"save breakpoints {tmp_path}/saved", "info breakpoints"],
                        program).stdout.split("Num ")[1]
    assert table.count("silent") == 2 and "editing.c:25\n\tstop only if sum > 1" in table
    assert cairn.batch([f"source {tmp_path}/saved", "info breakpoints"], program).stdout \
        .split("Num ")[1] == table
    assert (tmp_path / "saved").read_text().count("disable $bpnum.1") == 1


def test_every_command_is_in_the_manual():
    manual = "".join(page.read_text() for page in (workspace.TOP / "docs").glob("*.md"))
    names = {line.split()[0].rstrip(",") for line in output("help all").splitlines()}
    assert len(names) > 60 and [name for name in names if f"`{name}" not in manual] == []


@pytest.mark.parametrize("loaded", [0, 1, 2])
def test_odd_arguments_get_errors_and_never_end_the_session(program, core, loaded):
    commands = ["bt", "frame", "up", "down", "thread", "thread apply", "frame apply", "x", "x/i",
                "x/-3i", "x/s", "x/-2s", "list", "disassemble", "info line", "info symbol",
                "info frame", "info registers", "info threads", "info sharedlibrary", "info files",
                "info proc mappings", "info source", "help", "complete", "alias", "with", "show",
                "set substitute-path", "directory", "frame function", "set listsize", "find",
                "search", "reverse-search", "info auxv"]
    words = ["", "", "0", "1", "-1", "99999999999999999999", "-9223372036854775808", "main", "*",
             "*0", "$pc", "$pc,+4", ",", "all", "bt", "/", "'", '"', "\\", "1-", "level", "é", "("]
    choose = random.Random(loaded).choice
    lines = [f"{choose(commands)} {choose(words)} {choose(words)}" for _ in range(600)]
    done = cairn.batch([*lines, "echo alive"], "--json", *[program, core][:loaded], status=1)
    assert [json.loads(line) for line in done.stdout.splitlines()][-1] == {"output": "alive"}
