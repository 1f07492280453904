"""The commands that look at a stopped program, checked against GDB where it has the same."""
import os
import re
import shutil
import subprocess

import pytest

from rig import cairn, programs

SOURCE = "console_sample.c"


def inputs(*arguments, arch="x86_64"):
    program = programs.build(SOURCE, arch, "-g -O0 -pthread -Wl,--build-id")
    return [program, programs.crash(program, *arguments, arch=arch)]


def lines(*commands, arguments=(), arch="x86_64", **options):
    shown = cairn.batch(["echo start\\n", *commands], "--sysroot", programs.sysroot(arch),
                        *inputs(*arguments, arch=arch), **options).stdout
    return shown.split("start\n", 1)[1].splitlines()


def objects(*commands, arguments=(), arch="x86_64"):
    return cairn.batch_json(commands, "--sysroot", programs.sysroot(arch),
                            *inputs(*arguments, arch=arch))


def test_output_is_gdbs():
    commands = [
        "bt", "bt 2", "bt -1", "bt full 1", "up", "up 9", "down", "frame 1", "frame function main",
        "frame", "list 14", "list", "list odd", "list -", "list 3,5", "list 8,", "list ,12",
        "info line odd", "x/6xw words", "x/3dw words", "x", "x/2uh words", "x/9xb words",
        "x/2tb words", "x/2ow words", "x/3xg words", "x/-2xw &words[2]", "x/2fg reals",
        "x/9c greeting", "x/2s greeting", "p (char *)$_", "x/2a $sp", "info symbol &words[1]",
        "frame 0", "info registers rbx rsp rip eflags", "frame apply 2 p depth", "faas p depth",
        "list 1", "search return", "search return", "reverse-search static",
        'find &greeting[0], +16, "hello"', "find /b/2 &greeting[0], &greeting[15], 'l'",
        "p $numfound", "find &words[0], +24, 5, 6", "find /h &words[0], +24, 7",
        "bt -frame-arguments none", "pipe -d X p 1|2 X cat"]
    words = [word for command in ["echo start\\n", *commands] for word in ("-ex", command)]
    reference = subprocess.run(["gdb", "-nx", "-batch", "-iex", "set debug-file-directory", *words,
                                *inputs()], capture_output=True, text=True).stdout

    # Where GDB's batch mode is silent, cairn still says that a trace was cut short.
    shown = [re.sub(r"  \[[a-z, ]+\]$", "", line) for line in lines(*commands)
             if line != "(More stack frames follow...)"]
    assert shown == reference.split("start\n", 1)[1].splitlines()


def test_backtrace_line_and_object():
    line = programs.line_of(SOURCE, "odd recurses")
    assert re.fullmatch(rf"#1  0x[0-9a-f]{{16}} in odd \(depth=1\) at {SOURCE}:{line}  \[cfi\]",
                        lines("bt")[1])
    (trace,) = objects("bt")
    frame = trace["frames"][1]
    assert {"thread", "tid", "end", "frames"} <= set(trace) and "end_detail" not in trace
    assert frame["module"].endswith("console_sample") and "position" not in frame
    assert trace["frames"][0]["position"] == "body"
    call = hex(int(frame["offset"], 16) - 1)
    assert subprocess.check_output(["addr2line", "-e", inputs()[0], call], text=True) \
        .split()[0].endswith(f"{SOURCE}:{line}")
    assert frame["build_id"] in subprocess.check_output(["readelf", "-n", inputs()[0]], text=True)


def test_limits_and_main():
    cut, limited, exact, past, plain = objects(
        "bt 2", "with backtrace limit 3 -- bt", "with backtrace limit 4 -- bt", "bt -past-main",
        "bt")
    assert [(len(trace["frames"]), trace["end"]) for trace in (cut, limited, exact, plain)] == \
        [(2, "limit"), (3, "limit"), (4, "outermost"), (4, "outermost")]
    assert cairn.functions(past)[-1] == "_start" and past["end"] == "outermost"
    assert lines("set backtrace limit 2", "bt")[-1].startswith("Backtrace stopped: the limit")


def test_unreliable_is_said_of_exactly_the_unreliable_frames():
    commands = ["set unwind methods scan", "bt"]
    frames = objects(*commands)[0]["frames"]
    shown = [line for line in lines(*commands) if line.startswith("#")]
    assert ["UNRELIABLE" in line for line in shown] == [not frame["reliable"] for frame in frames]
    assert frames[0]["reliable"] and frames[1]["doubt"] in shown[1]


def test_recursion_is_folded_only_when_asked_or_on_a_terminal():
    whole = lines("bt", arguments=["1000"])
    folded = lines("set backtrace fold on", "bt", arguments=["1000"])
    (note,) = [line for line in folded if line not in whole]
    first, last = map(int, re.match(r"\.\.\. #(\d+) to #(\d+) repeat the 2 frames", note).groups())
    assert len(whole) == 1002 and len(folded) < 10
    assert folded == [*whole[:first], note, *whole[last + 1:]]


def test_threads():
    arguments = ["2", "threads"]
    *traces, listing, crashed, resting = objects("thread apply all bt", "info threads",
                                                 "bt -unique", arguments=arguments)
    assert [trace["thread"] for trace in traces] == [4, 3, 2, 1]
    assert [trace["frames"][0]["function"] for trace in traces] == [*["rest"] * 3, "even"]
    assert [thread["signal"] for thread in listing["threads"]][0] == "SIGILL"
    assert (crashed["threads"], resting["threads"]) == ([1], [2, 3, 4])
    shown = lines("thread 3", "thread apply 1-2 -q p $_thread", "thread apply all -s p depth",
                  "info threads", "bt -unique", arguments=arguments)
    assert shown[0].startswith("[Switching to thread 3 (LWP ")
    assert [line for line in shown if line.startswith("$")] == ["$1 = 1", "$2 = 2", "$3 = 0"]
    assert [line[:3] for line in shown if line.startswith("*")] == ["* 3"]
    assert "3 threads: 2-4" in shown


def test_info_frame_says_where_the_return_address_is(arch):
    details, trace = objects("info frame 1", "bt", arch=arch)
    assert details["saved_pc"] == trace["frames"][2]["pc"]
    assert details["unwind"]["method"] == trace["frames"][2]["method"]
    slots = objects(*[f"x/a {address}" for address in details["saved_registers"].values()],
                    arch=arch)
    saved = [int(slot["memory"][0]["value"].split()[0], 16) & ~(arch == "arm") for slot in slots]
    assert int(details["saved_pc"], 16) in saved


def test_info_frame_says_why_methods_were_passed_over():
    shown = lines("set unwind methods exidx code", "info frame 1", arch="arm")
    assert " Caller found by: code" in shown
    assert shown[shown.index(" Passed over:") + 1].startswith("  exidx: ")


def test_registers_that_a_callee_may_destroy_are_not_shown_in_callers(arch):
    inner, _, outer = objects("info registers", "up", "info registers", arch=arch)
    scratch, sp = {"x86_64": ("rax", "rsp"), "arm": ("r0", "sp"), "aarch64": ("x0", "sp")}[arch]
    assert inner["registers"][scratch] and outer["registers"][scratch] is None
    assert int(outer["registers"][sp], 16) > int(inner["registers"][sp], 16)


def test_disassembly_agrees_with_objdump(arch):
    dump = subprocess.check_output([programs.tool(arch, "objdump"), "--disassemble=main", "-w",
                                    inputs(arch=arch)[0]], text=True)
    expected = [int(address, 16) for address in re.findall(r"^ +([0-9a-f]+):\t", dump, re.M)]
    (listing,) = cairn.batch_json(["disassemble main"], inputs(arch=arch)[0])
    instructions = listing["instructions"]
    assert [int(each["address"], 16) for each in instructions] == expected
    assert instructions[0]["position"] == "prologue"
    assert any(each["text"].endswith("<even>") for each in instructions)

    shown = lines("up", "disassemble", "x/-1i $pc", arch=arch)
    marked = [index for index, line in enumerate(shown) if line.startswith("=> ")]
    assert len(marked) == 1 and shown[marked[0] - 1].endswith("<even>")
    assert shown[-1].endswith("<even>") and any("[epilogue]" in line for line in shown)


def test_modules_and_mappings():
    libraries, mappings, trace = objects("info sharedlibrary libc", "info proc mappings", "bt")
    (libc,) = libraries["modules"]
    assert libc["debug_file"].startswith("/usr/lib/debug/") and libc["problem"] is None
    pc = int(trace["frames"][0]["pc"], 16)
    (home,) = [each for each in mappings["mappings"]
               if int(each["start"], 16) <= pc < int(each["end"], 16)]
    assert (home["permissions"], home["path"]) == ("r-x", str(inputs()[0]))


def test_the_sysroot_can_be_set_after_the_core_is_open(tmp_path):
    before, after, searched = cairn.batch_json(
        ["info sharedlibrary libc", f"set sysroot {programs.sysroot('arm')}",
         "info sharedlibrary libc", f"set sysroot {tmp_path}",
         f"set solib-search-path {programs.sysroot('arm')}/lib", "info sharedlibrary libc"],
        "--sysroot", tmp_path, *inputs(arch="arm"))
    assert before["modules"][0]["file"] is None and before["modules"][0]["problem"]
    assert os.path.samefile(after["modules"][0]["file"], searched["modules"][0]["file"])


@pytest.mark.parametrize("remedy", ["directory {new}", "set substitute-path {old}/ {new}"])
def test_moved_sources(remedy, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    old.mkdir()
    (old / "a.c").write_bytes(b"int main(void)\r\n{ /* \x1b[2J */ return 0; }")
    subprocess.run(["gcc", "-g", "a.c", "-o", "../a"], cwd=old, check=True)
    shutil.move(old, new)
    done = cairn.batch(["list main", remedy.format(old=old, new=new), "list main"], tmp_path / "a",
                       status=1)
    assert "No such file" in done.stderr
    stepped = cairn.batch(["start", "frame"], tmp_path / "a").stdout
    assert stepped.count("No such file") == 1 and stepped.endswith("2\tin a.c\n")
    assert done.stdout == "1\tint main(void)\n2\t{ /* \\033[2J */ return 0; }\n"


@pytest.mark.parametrize("moved", [False, True])
def test_a_source_directory_does_not_show_a_namesake(moved, tmp_path):
    top = tmp_path / "top"
    for part, function in (("a", "main"), ("b", "other")):
        (top / part).mkdir(parents=True)
        (top / part / "util.c").write_text(f"int {function}(void) {{ return 0; }}\n")
    subprocess.run(["gcc", "-g", "a/util.c", "b/util.c", "-o", "../p"], cwd=top, check=True)
    directories = f"{top.rename(tmp_path / 'new')}/a {tmp_path}/new/b" if moved else f"{top}/a"
    assert cairn.batch([f"directory {directories}", "list other", "info sources -dirname /b$"],
                       tmp_path / "p").stdout == \
        f"1\tint other(void) {{ return 0; }}\n{top}/b/util.c\n"


def test_source_lines_are_the_compilers_and_belong_to_the_program(tmp_path):
    (tmp_path / "a.c").write_bytes(b"\xef\xbb\xbfint one;\rint two;\r\nint main(void) {}")
    subprocess.run(["gcc", "-g", "a.c", "-o", "a"], cwd=tmp_path, check=True)
    shown = cairn.batch(["list main", f"file {inputs()[0]}", "list"], tmp_path / "a").stdout
    assert shown.startswith("1\tint one;\n2\tint two;\n3\tint main(void) {}\n")
    assert shown.count("\n") == 13


def test_a_symbol_file_leaves_the_program_in_place(tmp_path):
    program = programs.build("five_crashes.c", flags="-g -Wl,--build-id")
    subprocess.run(["objcopy", "--only-keep-debug", program, tmp_path / "symbols"], check=True)
    subprocess.run(["strip", program, "-o", tmp_path / "bare"], check=True)
    commands = [f"symbol-file {tmp_path}/symbols", "start"]
    assert "main (argc=1" in cairn.batch(commands, tmp_path / "bare").stdout
    assert "build ID" in cairn.batch(commands[:1], inputs()[0], status=1).stderr


@pytest.mark.parametrize("flavor, push", [("att", "%rbp"), ("intel", "push\trbp")])
def test_either_x86_syntax(flavor, push):
    assert push in cairn.batch([f"set disassembly-flavor {flavor}", "x/2i main"],
                               programs.build("editing.c", flags="-g -O0")).stdout


def test_an_edited_source_is_warned_about(tmp_path):
    source = tmp_path / "a.c"
    source.write_text("int main(void) { return 0; }")
    subprocess.run(["gcc", "-g", source, "-o", tmp_path / "a"], check=True)
    assert cairn.batch(["list main"], tmp_path / "a").stderr == ""
    os.utime(source, (0, (tmp_path / "a").stat().st_mtime + 2))
    for commands in (["list main", "list 1"], ["start"]):
        assert cairn.batch(commands, tmp_path / "a").stderr == \
            "warning: Source file is more recent than executable.\n"


def test_a_function_is_disassembled_with_its_cold_part(tmp_path):
    (tmp_path / "a.c").write_text("int main(int n, char **v) { if (n > 1) __builtin_abort(); }")
    subprocess.run(["gcc", "-g", "-O2", "a.c", "-o", "a"], cwd=tmp_path, check=True)
    command = ["-nx", "-batch", "-ex", "disassemble main", tmp_path / "a"]
    shown = cairn.run(*command).stdout, subprocess.check_output(["gdb", *command], text=True)
    ours, gdbs = [[line.split("\t")[0] for line in text.splitlines()] for text in shown]
    assert ours == gdbs and sum(line.startswith("Address range") for line in ours) == 2


def test_find_sees_a_match_that_straddles_two_reads():
    program = programs.build(SOURCE, flags="-g -O0 -pthread -static")
    shown = cairn.batch(["set $at = (char *)main + 0xfffd", "find main, +0x10020, *(long *)$at",
                         "p (char *)$_ == $at"], program).stdout
    assert shown.endswith(" found.\n$1 = 1\n")


def test_dumped_memory_is_private_and_a_bad_range_harms_no_file(tmp_path):
    path = tmp_path / "bytes"
    lines(f"dump binary memory {path} &words[0] &words[1]", f"append memory {path} words+1 words+2",
          f"dump memory {path} 0 8", status=1)
    assert path.read_bytes() == b"\1\0\0\0\2\0\0\0" and path.stat().st_mode & 0o077 == 0


def test_a_process_shows_its_files_and_auxiliary_vector():
    program = inputs()[0]
    shown = cairn.batch(["run", "info sharedlibrary", "info files", "info auxv"], program).stdout
    assert "/proc/" not in shown and re.search(r"Yes +/\S+/libc\.so\.6\n", shown)
    assert re.search(rf'AT_EXECFN +0x\w+ "{program}"', shown)


def test_a_file_name_stays_text(tmp_path):
    path = tmp_path / 'a\x1b[2J\t"b'
    shutil.copy(programs.build("five_crashes.c", strip=True), path)
    assert 'a\\033[2J\\t"b+0x' in cairn.batch(["run", "bt 1"], path).stdout
    assert cairn.batch_json(["run", "bt"], path)[-1]["frames"][0]["module"] == str(path)


def test_a_newline_in_a_name_starts_no_line(tmp_path):
    folder = tmp_path / "a\nforged"
    folder.mkdir()
    (folder / "a.c").write_text("void fZforged(void) {}\nint main(void) { fZforged(); }")
    subprocess.run(["gcc", "-g", folder / "a.c", "-o", folder / "a"], check=True)
    (folder / "a").write_bytes((folder / "a").read_bytes().replace(b"fZforged", b"f\nforged"))
    commands = ["start", "step", "list *$pc", "info source", "info sources", "info symbol $pc",
                "info files", "info proc", "info inferiors", "skip", "info skip", "complete b f",
                "shell rm a*/a.c", "frame", "list", "disassemble /s"]
    done = cairn.run("-nx", folder / "a", input="\n".join(commands), cwd=tmp_path)
    assert "\nforged" not in done.stdout + done.stderr
    assert "f\\nforged" in done.stdout and "a\\nforged/a.c: No such file" in done.stderr
