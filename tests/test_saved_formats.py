"""Files that the first release saved, which every later one must open. Never edit the examples."""
import json
import struct

import pytest

from rig import cairn, minidump

TRACE = (
    '{"thread": 1, "tid": 4242, "arch": "arm", "end": "no-file", "end_detail": "libz.so.1 was not '
    'found", "frames": [{"level": 0, "pc": "0x4a1006", "kind": "normal", "method": "registers", '
    '"reliable": true, "interrupted": true, "position": "body", "function": null, "file": null, '
    '"line": null, "module": "/usr/bin/ledger", "offset": "0x1006", "build_id": '
    '"00112233445566778899aabbccddeeff01234567"}, {"level": 1, "pc": "0x4a1028", "kind": "normal", '
    '"method": "code", "reliable": true, "function": null, "file": null, "line": null, "module": '
    '"/usr/bin/ledger", "offset": "0x1028", "build_id": "00112233445566778899aabbccddeeff01234567"}'
    ', {"level": 2, "pc": "0xb6f02010", "kind": "normal", "method": "scan", "reliable": false, '
    '"doubt": "found by scanning the stack", "gap": true, "function": "inflate", "file": null, '
    '"line": null, "module": "/lib/libz.so.1", "offset": "0x2010", "build_id": null}]}')

ROW = (
    '{"core": "core.7", "program": "/usr/bin/ledger", "command": "ledger -v", "pid": 4242, '
    '"signal": "SIGSEGV", "fault_address": "0x0", "cause": "null dereference", "signature": '
    '"SIGSEGV in ledger+0x1006 < ledger+0x1028", ' + TRACE[1:-1] + ', "modules": [{"path": '
    '"/usr/bin/ledger", "build_id": "00112233445566778899aabbccddeeff01234567", "start": '
    '"0x4a0000", "end": "0x4a3000"}], "warnings": []}')

ERROR_ROW = '{"core": "core.8", "error": "core.8: Not a core file."}'

SYMBOLS = """\
MODULE Linux arm 33221100554477668899AABBCCDDEEFF0 ledger
INFO CODE_ID 00112233445566778899AABBCCDDEEFF01234567
FILE 0 /src/ledger.c
FILE 1 /src/store.h
INLINE_ORIGIN 0 store
FUNC 1000 10 0 post entry
INLINE 0 21 0 0 1004 4
1000 4 20 0
1004 4 7 1
1008 8 22 0
PUBLIC 1020 0 run
STACK CFI INIT 1000 10 .cfa: sp 0 + .ra: lr
STACK CFI 1002 .cfa: sp 8 + .ra: .cfa -4 + ^ r4: .cfa -8 + ^
STACK CFI INIT 1020 10 .cfa: sp 0 + .ra: .undef
"""


def store_in(folder):
    place = folder / "ledger/33221100554477668899AABBCCDDEEFF0"
    place.mkdir(parents=True)
    (place / "ledger.sym").write_text(SYMBOLS)
    return f"--debug-file-directory={folder}"


def test_a_trace_comes_back_whole():
    assert json.loads(cairn.run("symbolize", "--json", input=TRACE).stdout) == json.loads(TRACE)


def test_a_symbol_file_names_a_trace(tmp_path):
    assert cairn.run("symbolize", store_in(tmp_path), input=TRACE).stdout.splitlines() == [
        "Thread 1 (LWP 4242):",
        "#0  0x004a1006 in store () at /src/store.h:7  [registers, inline]",
        "#1  post entry () at /src/ledger.c:21  [registers]",
        "#2  0x004a1028 in run () from /usr/bin/ledger  [code]",
        "    ... frames may be missing here ...",
        "#3  0xb6f02010 in inflate () from /lib/libz.so.1"
        "  [scan, UNRELIABLE: found by scanning the stack]",
        "Backtrace stopped: libz.so.1 was not found."]


def test_a_symbol_file_unwinds_a_minidump(tmp_path):
    registers = [0] * 13 + [0x8000, 0x4a1021, 0x4a1006, 0x20]
    module = "/usr/bin/ledger", 0x4a0000, 0x3000, bytes.fromhex(SYMBOLS.split()[7])
    (tmp_path / "dump").write_bytes(minidump.assemble(
        "arm", registers, [module], 0x8000, struct.pack("<II", 44, 0x4a1029)))
    row = json.loads(cairn.run("triage", "--json", store_in(tmp_path), tmp_path / "dump").stdout)
    assert cairn.functions(row) == ["store", "post entry", "run"]
    assert (row["frames"][2]["pc"], row["frames"][2]["method"]) == ("0x4a1028", "breakpad")


def test_triage_rows_are_named_and_merged(tmp_path):
    named = cairn.run("symbolize", "--json", store_in(tmp_path),
                      input=f"{ROW}\n{ERROR_ROW}\n").stdout
    group = ROW[:-1] + ', "count": 5}'
    report = cairn.run("triage", "--merge", input=f"{named}{ROW}\n{group}\n").stdout
    assert "6 cores (86%): SIGSEGV in ledger+0x1006 < ledger+0x1028\n" in report
    assert "1 core (14%): SIGSEGV in store < post entry < run\n" in report
    assert "core.7: /usr/bin/ledger, SIGSEGV at 0x0, null dereference\n" in report
    assert "core.8: Not a core file." in report


def test_numbers_that_another_tool_has_rewritten():
    def merge(count, **options):
        return cairn.run("triage", "--merge", input=ROW[:-1] + f', "count": {count}}}', **options)

    assert merge("5.0").stdout.startswith("5 cores")
    assert '"count" is a string' in merge('"5"', status=1).stderr
    assert cairn.run("symbolize", input=TRACE.replace("4242", "4242.0")).stdout.startswith(
        "Thread 1 (LWP 4242):")


def test_a_file_that_is_not_text_is_refused_at_once(tmp_path):
    (tmp_path / "wide").write_text(TRACE, encoding="utf-16")
    for path in (tmp_path / "wide", "/dev/zero"):
        (line,) = cairn.run("symbolize", path, status=1).stderr.splitlines()
        assert "binary, or UTF-16" in line


@pytest.mark.slow
def test_a_line_as_long_as_a_trace_of_a_million_frames():
    long = "{" + " " * 300_000_000 + TRACE[1:]
    assert cairn.run("symbolize", input=long).stdout == cairn.run("symbolize", input=TRACE).stdout
