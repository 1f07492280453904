"""Breakpad symbol files and minidumps: written, read back, and set beside Breakpad's own tools."""
import json
import re
import shutil
import subprocess

import pytest

from rig import cairn, minidump, programs, workspace

SOURCE = "breakpad_crash.c"
FUNCTIONS = ["store", "crash", "relay", "allocate", "main"]


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


class Crash:
    """A crash as a core and as a minidump, and an empty symbol store."""

    def __init__(self, folder, processor="x86_64", flags="-g -O2", arguments=(), **options):
        self.arch, self.store, self.dump = processor.split()[-1], folder / "store", folder / "a.dmp"
        self.program = programs.build(SOURCE, self.arch, f"-Wl,--build-id {flags}")
        self.core = programs.crash(self.program, *arguments, arch=self.arch)
        self.dump.write_bytes(minidump.from_core(processor, self.program, self.core, **options))

    def dump_symbols(self, *files):
        cairn.run("dump-syms", "--store", self.store, *files or [self.program])
        return next(self.store.glob("breakpad_crash/*/*.sym"))

    def batch(self, *commands, file=None, **options):
        return cairn.batch(commands, "-iex", f"set debug-file-directory {self.store}",
                           file or self.dump, **options)

    def trace(self, *arguments):
        return cairn.batch_json(["bt"], "-iex", f"set debug-file-directory {self.store}",
                                *arguments or [self.dump])[0]

    def true_trace(self):
        return cairn.batch_json(["bt"], "--sysroot", programs.sysroot(self.arch), self.program,
                                self.core)[0]


def places(trace):
    return [(frame["pc"], frame["function"], frame["line"], frame["kind"], frame["reliable"])
            for frame in trace["frames"] if frame["kind"] != "tail-call"]


@pytest.mark.parametrize("processor, flags", [
    ("x86_64", "-g -O2"), ("x86_64", "-g -O2 -no-pie"), ("arm", "-g -O2"), ("aarch64", "-g -O2"),
    ("old aarch64", "-g -O2")])
def test_a_minidump_and_symbols_give_the_trace_of_the_core(tmp_path, processor, flags):
    crash = Crash(tmp_path, processor, flags)
    crash.dump_symbols()
    trace = crash.trace()
    assert cairn.functions(trace) == FUNCTIONS
    assert places(trace) == places(crash.true_trace())
    assert trace["frames"][-1]["method"] == "breakpad" and trace["end"] == "outermost"


def test_rows_come_from_the_code_where_there_are_no_tables(tmp_path):
    crash = Crash(tmp_path, "arm", "-O2")
    stripped = tmp_path / crash.program.name
    output_of(programs.tool("arm", "strip"), "-o", stripped, crash.program)
    crash.dump_symbols(stripped)
    frames = crash.trace()["frames"][:3]
    assert [(frame["pc"], frame["function"], frame["reliable"]) for frame in frames] == [
        (frame["pc"], None, True) for frame in crash.true_trace()["frames"]]


def test_a_minidump_is_read_with_the_program_as_a_core_is(tmp_path):
    crash = Crash(tmp_path)
    assert places(crash.trace(crash.program, crash.dump)) == places(crash.true_trace())
    output = cairn.batch(["info threads", "p $rsp"], crash.program, crash.dump).stdout
    assert "SIGSEGV" in output and "wörker" in output and str(minidump.TID) in output
    from_core = cairn.batch(["p $rsp"], crash.program, crash.core).stdout
    assert output.split()[-1] == from_core.split()[-1]
    assert "The fault address is 0x10." in output
    row = json.loads(cairn.run("triage", "--json", crash.dump).stdout)
    assert (row["program"], row["cause"]) == ("/elsewhere/é/breakpad_crash", "null dereference")
    shutil.copy(crash.program, tmp_path)
    assert cairn.functions(crash.trace()) == FUNCTIONS


def test_symbols_name_the_frames_of_a_stripped_program(tmp_path):
    crash = Crash(tmp_path)
    crash.dump_symbols()
    stripped = tmp_path / crash.program.name
    output_of("strip", "-o", stripped, crash.program)
    assert places(crash.trace(stripped, crash.core)) == places(crash.true_trace())


def test_a_saved_trace_of_a_program_at_a_fixed_address(tmp_path):
    crash = Crash(tmp_path, flags="-g -O2 -no-pie")
    crash.dump_symbols()
    saved = crash.true_trace()
    saved["frames"] = [{**frame, "module": "/gone/breakpad_crash", "function": None, "file": None}
                       for frame in saved["frames"] if frame["kind"] == "normal"]
    named = cairn.run("symbolize", "--json", "--debug-file-directory", crash.store,
                      input=json.dumps(saved)).stdout
    assert places(json.loads(named)) == places(crash.true_trace())


def test_a_file_saved_on_windows_works(tmp_path):
    crash = Crash(tmp_path)
    symbols = crash.dump_symbols()
    symbols.write_bytes(b"\xef\xbb\xbf" + symbols.read_bytes().replace(b"\n", b" \r\n"))
    assert cairn.functions(crash.trace()) == FUNCTIONS


@pytest.mark.parametrize("spoil, complaint", [
    (lambda text: re.sub(r"(CODE_ID \w{34})\w{6}", r"\1FFFFFF", text), "another build"),
    (lambda text: text[:-3], "cut short"), (lambda text: "", "MODULE"),
    (lambda text: text.replace("\n", "\r"), "end with CR alone")])
def test_a_wrong_or_partial_file_lends_nothing(tmp_path, spoil, complaint):
    crash = Crash(tmp_path)
    symbols = crash.dump_symbols()
    symbols.write_text(spoil(symbols.read_text()))
    done = crash.batch("bt")
    assert complaint in done.stderr and "allocate" not in done.stdout


def test_a_public_record_names_only_what_it_is_known_to_cover(tmp_path):
    crash = Crash(tmp_path)
    symbols = crash.dump_symbols()
    text = re.sub(r"^FUNC (\w+) \w+ 0 (crash|main)$", r"PUBLIC m \1 0 \2 with spaces",
                  symbols.read_text(), flags=re.M)
    symbols.write_text(re.sub(r"^FUNC.*\n", "", text, flags=re.M))
    assert cairn.functions(crash.trace())[:3] == ["crash with spaces", None, "main with spaces"]


def test_a_public_record_reaches_no_further_than_its_function(tmp_path):
    crash = Crash(tmp_path)
    symbols = crash.dump_symbols()
    text = symbols.read_text()
    start = re.search(r"^FUNC (\w+) \w+ 0 main$", text, re.M)[1]
    symbols.write_text(re.sub(r"^(FUNC \w+) \w+ 0 main$", r"\1 1 0 main", text, flags=re.M)
                       + f"PUBLIC {start} 0 main\n")
    assert cairn.functions(crash.trace())[:5] == [*FUNCTIONS[:4], None]


def test_a_public_record_may_have_the_thumb_bit(tmp_path):
    crash = Crash(tmp_path, "arm", "-O2")
    symbols = crash.dump_symbols()
    text = re.sub(r"^PUBLIC.*\n", "", symbols.read_text(), flags=re.M)
    symbols.write_text(re.sub(r"^FUNC (\w+) \w+", lambda found: f"PUBLIC {int(found[1], 16) | 1:x}",
                              text, flags=re.M))
    assert cairn.functions(crash.trace()) == ["crash", "allocate", "main"]


def test_records_of_other_kinds_may_lie_between(tmp_path):
    crash = Crash(tmp_path)
    symbols = crash.dump_symbols()
    symbols.write_text(symbols.read_text().replace("\n", "\n\nFILE 99 unused.c\n"))
    assert places(crash.trace()) == places(crash.true_trace())


def test_inline_records_of_the_older_form_are_not_misread(tmp_path):
    crash = Crash(tmp_path)
    symbols = crash.dump_symbols()
    symbols.write_text(re.sub(r"^INLINE \d.*", "INLINE 0 7 0 1000 4 9000 4", symbols.read_text(),
                              flags=re.M))
    assert cairn.functions(crash.trace()) == ["crash", "allocate", "main"]


def test_symbols_are_found_under_another_name(tmp_path):
    crash = Crash(tmp_path)
    renamed = shutil.copy(crash.program, tmp_path / "as built")
    cairn.run("dump-syms", "--store", crash.store, renamed)
    assert places(crash.trace()) == places(crash.true_trace())


def test_a_short_stack_says_why_it_ends(tmp_path):
    crash = Crash(tmp_path, stack_bytes=16)
    crash.dump_symbols()
    trace = crash.trace()
    assert cairn.functions(trace) == FUNCTIONS[:4] and trace["end"] == "no-memory"
    assert "minidump" in trace["end_detail"]


@pytest.mark.parametrize("spoil, complaint", [
    (lambda data: data[:100], "truncated"),
    (lambda data: data.replace(b"\x01\x82\0\0", b"\x02\0\0\0", 1), "not from Linux"),
    (lambda data: data.replace(b"\x09\0\0\0\0\0\x01", b"\x03" + bytes(6), 1),
     "unsupported machine")])
def test_an_unusable_minidump_gets_one_line(tmp_path, spoil, complaint):
    crash = Crash(tmp_path)
    crash.dump.write_bytes(spoil(crash.dump.read_bytes()))
    assert complaint in crash.batch(status=1).stderr.splitlines()[0]


def test_dump_syms_refuses_wrong_calls(tmp_path):
    assert "Usage" in cairn.run("dump-syms", status=2).stderr
    assert "Usage" in cairn.run("dump-syms", "--bogus", cairn.CAIRN, status=2).stderr
    for file in (__file__, tmp_path / "absent"):
        done = cairn.run("dump-syms", file, status=1)
        assert not done.stdout and str(file) in done.stderr


def test_the_store_is_private_and_laid_out_by_id(tmp_path):
    crash = Crash(tmp_path)
    symbols = crash.dump_symbols()
    assert symbols.read_text() == cairn.run("dump-syms", crash.program).stdout
    assert symbols.read_text().startswith(
        f"MODULE Linux x86_64 {symbols.parent.name} breakpad_crash\n")
    assert not (symbols.stat().st_mode | crash.store.stat().st_mode) & 0o077


@pytest.fixture(scope="module")
def tools():
    return output_of(workspace.TOP / "scripts/install-breakpad").strip()


def stackwalk(tools, crash):
    """The function and line of each frame down to main, and how the frames were found."""
    command = [f"{tools}/minidump_stackwalk", crash.dump, crash.store]
    text = re.match(r".*?!main .*?Found by: [^\n]*", output_of(*command), re.S)[0]
    frames = re.findall(r"^ *\d+  \S+?(?:!(\w+)| \+)[^[\n]*(?:\[\S+ : (\d+))?", text, re.M)
    return ([(function or None, int(line) if line else None) for function, line in frames],
            set(re.findall(r"Found by: (.*)", text)))


@pytest.mark.slow
def test_breakpad_unwinds_and_names_with_our_files(tools, tmp_path, arch):
    crash = Crash(tmp_path, arch, arguments=["sort"])
    crash.dump_symbols(crash.program, minidump.library(arch, "libc.so.6"))
    frames, ways = stackwalk(tools, crash)
    expected = [(function, line) for _, function, line, *_ in places(crash.true_trace())]
    assert [frame if wanted[0] else wanted for frame, wanted in zip(frames, expected)] == expected
    assert ways == {"given as instruction pointer in context", "inline record", "call frame info"}
    assert places(crash.trace()) == places(crash.true_trace())


@pytest.mark.slow
def test_we_unwind_and_name_with_breakpads_files(tools, tmp_path, arch):
    crash = Crash(tmp_path, arch)
    crash.dump_symbols().write_text(output_of(f"{tools}/dump_syms", "-d", crash.program))
    found = places(crash.trace())
    assert [(function, line) for _, function, line, *_ in found] == stackwalk(tools, crash)[0]
    assert {place[0] for place in found} == {place[0] for place in places(crash.true_trace())}


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["-g -O2 -no-pie", "-O2 -Wl,--build-id=none",
                                   "-O2 -shared -fPIC -Wl,-soname,libnamed.so.1"])
def test_both_tools_identify_a_module_alike(tools, flags):
    program = programs.build(SOURCE, flags=flags)
    theirs, ours = output_of(f"{tools}/dump_syms", program), cairn.run("dump-syms", program).stdout
    assert ours.splitlines()[0] == theirs.splitlines()[0]
    function = re.compile(r"^FUNC .*", re.M)
    assert set(function.findall(theirs)) <= set(function.findall(ours))


@pytest.mark.slow
@pytest.mark.parametrize("style", ["sha1", "none"])
def test_a_minidump_that_lldb_wrote(tmp_path, style):
    crash = Crash(tmp_path)
    program = shutil.copy(programs.build(SOURCE, flags=f"-g -O2 -Wl,--build-id={style}"), tmp_path)
    output_of("lldb", "-x", "-b", program, "-o", "run", "-k",
              f"process save-core --plugin-name=minidump --style=stack {crash.dump}",
              "-k", "process kill")
    assert cairn.functions(crash.trace(program, crash.dump)) == FUNCTIONS
