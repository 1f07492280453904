"""C expressions, types and formats on cores, with GDB as the reference."""
import struct

import pytest

from rig import answers, cairn, programs

# Each line holds several, between semicolons.
PRINTED = r"""
letter; newline; quote; tiny; octet; small; port; number; negative; large; word; huge; least
truth; far; fixed; single; not_a_number; twice; third; vast; minute; endless; extended; plane
vector; vector[3]; colour; odd_colour; mode; odd_mode; no_mode; RED; DARK; (int)BLUE; BLUE + 1
(enum colour)5; (enum access)7; (enum access)8; colour == BLUE; mode & WRITE; ON
primes; grid; cube; runs; counting; grid[1]; grid[1][2]; cube[1][0]; *grid; **grid; &grid
&grid[1]; &grid[1][1]; *primes@3; primes[1]@2; *pointer@4; grid[0]@2; table[29]; path; &primes
buffer; exact; padded; long_text; rows; raw; greeting; empty; no_text; bad_text; unicode
monotone; names; names[1]; *names[1]; long_pointer; greeting[1]; *greeting@5; greeting + 7
&buffer; &buffer[1]; wide; wide_letter; utf16; utf32; *utf32; raw[1]; (char *)raw
origin; corner; *corner_pointer; corner_pointer; corner_pointer->y; (*corner_pointer).x; &corner.y
corner_pointer.x; box; &box; ring; list; *list.next; list.next->next->next->label; ring.corners[1].y
bits; bits.low; bits.negative; bits.flag; bits.access; bits.wide; bits.last; bits.negative * 2
overlay; overlay.real; overlay.bytes[3]; nested; nested.number; nested.right; nested.inner
nested.inner.state; nested.apply; *nested.apply; nested.handlers; nested.row; *nested.row
nested.row[1][1]; packet; packet.data; packet.data[1]; tight; tight.second; &tight.second
handle; *handle; handle->word; *secret; unknown; *unknown; pointer; *pointer; pointer[2]
pointer[-1]; *indirect; **indirect; null; *null; anything; *(int *)anything; {int}anything
{short[2]}&number; pointer + 1; pointer - 1; 2 + pointer; pointer - primes; pointer > primes
pointer == &primes[1]; !null; !pointer; anything + 1; (long)pointer - (long)primes; *anything
add; &add; *add; chosen; *chosen; nothing; main; &main
shared_name; 'values.c'::shared_name; 'values_other.c'::shared_name; crash::calls; main::outer
calls; count; at; at.y; text; &calls == &crash::calls; squares; matrix; matrix[1]
sizeof matrix; sizeof(matrix[0]); ::number
1; -1; 0x10; 010; 0b101; 10u; 10l; 10ull; 0x80000000; 4294967296; 1.5
1e3; 1.5f; .5; 1e-7; 100000000000000000000.0
'a'; '\n'; '\0'; '\101'; '\x41'; '\\'; L'x'; "abc"; "a" "b"
"tab\t"; ""; L"ab"; "abc"[1]; sizeof "abc"
1 + 2 * 3; (1 + 2) * 3; 7 / 2; -7 / 2; 7 % -3; -7 % 3; 1 << 4
-16 >> 2; 1u << 31; 5 & 3; 5 | 3; 5 ^ 3
~5; ~5u; !5; -large; +letter; 1 < 2; 2 <= 1; 3 > 2 > 1; 1 == 1
1 != 1; 1 && 0; 0 || 2; 0 && *null; 1 || *null
1 ? 2 : 3; 0 ? 2 : 3; (1, 2); 1 / 0; 1 % 0; 7 / 2.0; 1.0 / 0
single * 2; single + twice; twice > 2; -twice
twice % 2; 1.0f / 3; 0.1 + 0.2; letter + 1; octet + octet; port * 2
-1 < 1u; -1 < 1l; large + large; huge + 1
huge / 2; word * large; least - 1; far * 2; extended * 3; plane + 1; plane * plane; -plane
(char)65; (unsigned char)-1; (short)70000; (unsigned)-1; (long long)large; (int)2.9; (int)-2.9
(double)1 / 4; (float)third; (length)-1; (distance)5; (long double)2.5; (unsigned long long)negative
(void *)16; (char *)0; (struct point *)0; &((struct node *)0)->label; *(struct point *)primes
(int (*)[3])grid; (operation)add; (int (*)(int, int))0; (const char *)buffer; (uint8_t)258; (void)0
(short[2])number; (parcel *)&box; *(union overlay *)&single; (struct point)box
sizeof(int); sizeof(long); sizeof(void *); sizeof(long double); sizeof(struct node); sizeof(parcel)
sizeof(struct bits); sizeof(struct tight); sizeof grid
sizeof grid[0]; sizeof *null; sizeof(distance)
sizeof(char[3][4]); sizeof(enum colour); sizeof(struct hidden); sizeof(1 / 0); _Alignof(double)
_Alignof(struct point); {1, 2, 3}; {1.5, 2.5}; {1, 2, 3}[1]; {{1, 2}, {3, 4}}; sizeof {1, 2}
missing; corner.missing; number[1]; &1; 1 +; (1; 1 2; 08; 1x; "open; struct missing *; parcel; int
$unset; $_isvoid($unset); $_thread
$pc; $sp; $pc + 1; *(char **)$sp == 0; $_strlen(greeting); $_streq(names[0], "first")
/x number; /x negative; /x huge; /o 8; /o 0; /t 10; /t negative
/d octet; /u tiny; /c 65; /c number; /z 255
/z small; /a pointer; /x primes; /x corner; /x buffer
/d buffer; /c primes; /s greeting; /x greeting
/x bits; /d letter; /x colour; /d colour; /x truth; /x grid
/f number; /f twice; /x twice; /x single; /c 321
/x &number; /x -1; /t raw; /s buffer; /x nested; /2x number; /xb number; /q number; /i number
"""

TYPED = r"""
number; large; word; huge; small; port; tiny; far; fixed; truth; extended; plane; vector; colour
mode; grid; grid[0]; &grid; names; greeting; wide; corner; corner_pointer; box; ring; bits; overlay
nested.inner; nested.handlers; nested.row; packet; tight; handle
*handle; unknown; add; &add; nothing
chosen; main; indirect; matrix; at; RED; distance; length; operation; parcel; struct node
union overlay; enum colour; struct hidden; struct point *; unsigned; long long int; unsigned short
char *[3]; char (*)[3]; int (*)(void); const char *const; typeof(corner); typeof(1 + 1.0)
1; 1u; 1l; 1.0; 1.0f; 'a'; "abc"; letter + letter; number + large; single * twice; 1 < 2
pointer + 1; pointer - pointer; *null; &corner.x; primes[0]@2
(char)1; add(1, 2); number = 5; $pc; $sp
"""

COMMANDS = r"""
info args
ptype/o struct bits
ptype /o ring
ptype/o union overlay
ptype/o number
output corner
output/x primes
printf "%d %u %ld %lld %x %#o\n", negative, negative, word, least, 255, 8
printf "%c|%5d|%-5d|%05d|%+d\n", letter, 1, 2, 3, 4
printf "%s|%10s|%-10s|%.2s|%s\n", greeting, names[0], names[0], names[0], buffer
printf "%f %g %.3e %8.2f %%\t\n", twice, third, vast, single
printf "%p %p %s %hd %zu\n", pointer, null, no_text, 65537, sizeof(int)
printf "%d\n"
printf "%d\n", 1, 2
printf "%y\n", 1
printf "open
x/2dw primes
x/s greeting
set $n = 5
print $n++
print ++$n
print $n *= 2
set $p = &corner
print $p->y
set $s = corner
set $s.x = 50
print $s
set $a = {1, 2, 3}
set $a[1] = 7
print $a
init-if-undefined $n = 1
init-if-undefined $m = 2
print $n + $m
print corner
print $.x
print $$.y
print $$0
print
set var 1 = 2
info address negative
info address add
info address calls
info functions -n ^add$
info functions -n ^nothing$
info variables -n ^shared_name$
info variables -n ^gr[ei]
info types ^length$
info types ^packet$
info locals ^sq
set print pretty on
print ring
print nested
print path
print bits
set print pretty off
set print elements 4
print primes
print greeting
print buffer
print runs
print names
set print elements unlimited
print long_pointer
print counting
set print elements 200
set print repeats 3
print buffer
print table[0][0]@5
set print repeats unlimited
print runs
set print repeats 10
set print null-stop on
print buffer
print rows
set print null-stop off
set print array-indexes on
print grid
set print array-indexes off
set print max-depth 1
print ring
print grid
set print max-depth 20
print -address off -- ring
print -address off -- names
print -pretty -- corner
print -elements 3 -- greeting
"""


def listed(text):
    return [item for line in text.strip().splitlines() for item in line.split("; ")]


def crashed(arch="x86_64", flags="-g -O0", compiler="gcc"):
    fixed = "" if arch == "x86_64" else "-no-pie"  # GDB cannot place a PIE in qemu's cores
    program = programs.build("values.c", arch, f"values_other.c {flags} {fixed}", compiler)
    return program, programs.crash(program, arch=arch)


@pytest.mark.parametrize("arch, flags, compiler", [
    ("x86_64", "-g -O0", "gcc"), ("x86_64", "-g -O2", "gcc"), ("x86_64", "-gdwarf-4 -O0", "clang"),
    ("arm", "-g -O0", "gcc"), ("arm", "-gdwarf-4 -O2", "gcc"), ("aarch64", "-g -O0", "gcc")])
def test_answers_are_gdbs(arch, flags, compiler):
    commands = [f"print {text}" for text in listed(PRINTED)]
    commands += [f"{verb} {text}" for text in listed(TYPED) for verb in ("whatis", "ptype")]
    answers.compare(commands + COMMANDS.strip().splitlines(), *crashed(arch, flags, compiler),
                    arch=arch)


def test_where_gdb_is_wrong_or_silent(arch):
    word = 4 if arch == "arm" else 8
    answers.check([
        # C's own rules.
        ("print 1 ? -1 : 0u", "4294967295"),
        ("print bits.low - 6", "-1"),
        ("print RED - 1 < 0", "1"),
        ("print READ - 2", "-1"),
        ("print truth + truth", "2"),
        ("print -2147483648 < 0", "1"),
        ("print (_Bool)256", "true"),
        ("print (_Bool)0.5", "true"),
        ("print least / -1", "-9223372036854775808"),
        ("print 1 << 32", "The shift count is negative or not less than the type's width."),
        ("print -1l < 1u", "0" if word == 4 else "1"),
        ("print null == NULL", "1"),
        ("print greeting == \"x\"", "That would compare addresses…$_streq…"),
        ("print $_memeq(primes, grid[0] + 1, 2 * sizeof(int))", "1"),
        ("print {\"a\", \"bcd\"}", r'{"a\000\000", "bcd"}'),
        ("print (struct point){1, 2}", "{x = 1, y = 2}"),
        ("print values_other.c::shared_name", "2"),
        ("print 'values_other.c'::number", 'No symbol "number" in specified context.'),
        ("ptype/o &nested", "/* offset      |    size */  type = struct nested {…\n"
                            "/*      6      |       2 */            short right;\n…"
                            "} inner;\n…} *"),
        ("print chosen == add", "1"),
        ("print optind", "31"),
        ("print $_siginfo.si_signo", "11"),
        ("print/a add", "0x… <add>"),
        ("printf \"%s|%V|\\101\\n\", \"literal\", corner", "literal|{x = 3, y = -4}|A"),
        # Thread-locals need no help from the C library's debugging interface.
        ("print per_thread", "6"),
        ("print thread_point", "{x = 8, y = 9}"),
        ("print (long)&thread_point % 64", "0"),
        ("print errno", "33"),
        ("info address per_thread", 'Symbol "per_thread" is a thread-local variable…'),
        ("print sizeof $_siginfo", "128"),
        # Bytes that could drive a terminal stay text.
        ("print hostile", r'0x… "\033[2J\a\377\302\233"'),
        ("printf \"%s\\n\", hostile", r"\033[2J\a\377\302\233"),
        # What is too large to keep is still shown, and its history does not pretend.
        ("print enormous", "{1, 0 <repeats 262143 times>...}"),
        ("print $[1]", "<unavailable>"),
        ("print enormous[500000]", "0"),
        ("print *primes@4000000000", "{2, 3, 5, 7, 11, …"),
        ("print " + "(" * 5000 + "1" + ")" * 5000, "The expression is nested too deeply."),
        ("print " + "-" * 5001 + "1", "The expression is nested too deeply."),
        ("print 1" + "+1" * 5000, "The expression is nested too deeply."),
        ("print sizeof(char[1ull << 62][16])", "The type is larger than memory."),
        ('printf "%99999d", 1', "A width or precision in printf is more than 9999."),
        ("print 1" + "+1" * 500, "501"),
        ("ptype int " + "*" * 5000, "The type is nested too deeply."),
        ("print add(1, 2)", "You can't do that without a process to debug."),
        ("display/x corner", "1: /x corner = {x = 0x3, y = 0xfffffffc}"),
        ("display count", "2: count = 3"),
        ("up", "…"),
        ("display", "1: /x corner = {x = 0x3, y = 0xfffffffc}"),
        ("info display", "…2:   y  count (cannot be evaluated in the current context)"),
        ("undisplay 1 3", "No display number 3."),
        ("print $.nothing", "Attempt to extract a component of a value that is not a structure."),
        ("print outer", "77"),
    ], *crashed(arch), arch=arch)


def test_every_float_width_and_wide_integers():
    answers.check([
        ("print half", "0.33301"),
        ("print half * 2", "0.66602"),
        ("print quad", "0.333333333333333333333333333333333317"),
        ("print quad * 3 - 1", "0"),
        ("print (float)quad", "0.333333343"),
        ("print (_Float16)65520.0", "inf"),
        ("print (_Float16)1e-7", "1.1921e-07"),
        ("print giant", "-1267650600228229401496703205376"),
        ("print/x giant", "0xfffffff0000000000000000000000000"),
        ("print giant / 3 + 1", str(-(2**100 // 3) + 1)),
        ("print giant >> 90 == -1024 && giant < least", "1"),
        ("print (unsigned __int128)huge * huge", str((2**64 - 1)**2)),
        ("print (double)giant", "-1.2676506002282294e+30"),
    ], *crashed())


@pytest.mark.parametrize("compiler", sorted({answers.C23_COMPILER, "clang"}))
def test_the_types_of_c23(compiler):
    program = programs.build("values_c23.c", flags="-std=gnu23 -g", compiler=compiler)
    gcc_only = [
        ("print decimals", "{1.50, 9999999, -0.000001, 1E-7, Infinity}"),
        ("print price", "-1.25"),
        ("print packet", "{length = <big-endian int: bytes 00000001>}"),
        ("print fortune", "1.234567890123456789012345678901234E+43"),
        ("print price + 1", "Argument to arithmetic operation not a number or boolean.")]
    answers.check([
        ("print narrow", "-5"),
        ("print padded", str(0x15555 - 2**17)),
        ("print octet", "65"),
        ("print wide", "-12345678901234567890"),
        ("print vast", str(2**199)),
        ("print fields", f"{{low = -3, high = {2**139}}}"),
        ("print (typeof(vast))wide", str(2**200 - 12345678901234567890)),
        ("print (double)vast", "%.17g" % 2**199),
        ("print !vast", "0"),
        ("print wide - 1", "-12345678901234567891"),
        ("print vast + 1", "That operation is not available on integers of more than 16 bytes."),
        ("print tiny + tiny", "4"),
        ("print tiny - 7", "-1"),
        ("whatis tiny * narrow", "type = _BitInt(17)"),
        ("print (typeof(tiny))9", "1"),
        ("print nothing", "(nullptr_t) 0x0"),
        ("print small", "SECOND"),
        ("print plane / 3.0", "0.33333333333333331 + 0i"),
        ("info args", "count = 9\nnone = 0x0\na = 9\nb = 9\nhalves = -9"),
        ("print limit", "7"),
        ("print crash::i", "40"),
        ("print crash::over", 'No frame is currently executing in the block of "over".'),
        *(gcc_only if compiler == "gcc" else []),
    ], program, programs.crash(program))


@pytest.mark.parametrize("compiler", sorted({answers.C23_COMPILER, "clang"}))
def test_calls_with_a_compilers_own_types(compiler):
    own = {
        "gcc": [("print total(3, decimals[0], 7, price)", "3.25"),
                ("print doubled(fortune)", "2.469135780246913578024691357802468E+43")],
        "clang": [("print sizeof(matrix.rows[0])", "16"),
                  ("print matrix", "{rows = {{1, 2, 3}, {4, 5, 6}}}"),
                  ("print scaled(matrix.rows[1], 2)", "{8, 10, 12}")]}
    answers.check([("break main", "…"), ("run", "…"), *own[compiler]],
                  programs.build("values_c23.c", flags="-std=gnu23 -g", compiler=compiler))


def test_a_wide_bit_precise_argument_is_right_or_absent():
    program = programs.build("values_c23.c", flags="-std=gnu23 -g -O2",
                             compiler=answers.C23_COMPILER)
    assert answers.of_cairn(["print halves"], program, programs.crash(program))[0] in (
        "-9", "<optimized out>")


def test_a_librarys_variable_is_the_one_in_use(arch):
    library = programs.build("interposed.c", arch, "-g -shared -fPIC")
    program = programs.build("interposed.c", arch, f"-g -DPROGRAM -no-pie -fno-pie {library}")
    answers.check([("print copied", "10"), ("print nickname", "10"), ("print preempted", "20")],
                  program, programs.crash(program, arch=arch), arch=arch)


def test_thread_locals_of_a_static_program(arch):
    program = programs.build("values.c", arch, "values_other.c -g -static -Wl,-u,pthread_create")
    answers.check([("print per_thread", "6"), ("print thread_point", "{x = 8, y = 9}"),
                   ("print errno", "33")], program, programs.crash(program, arch=arch), arch=arch)


def test_output_radix():
    answers.check([
        ("set output-radix 0x10", ""),
        ("print box", "{tag = 0x62, weight = 0.25}"),
        ("print/d ::number", "42"),
        ("print colour", "BLUE"),
        ("set output-radix 7", "The output radix must be 8, 10 or 16."),
        ("set output-radix 8", ""),
        ("print ::number", "052"),
    ], *crashed())


def test_registers_are_gdbs():
    names = "rax eax ax al ah esi sil r8d r9w r15l rip rsp rbp eflags cs xmm0 mxcsr"
    commands = [f"{verb} ${name}" for name in names.split() for verb in ("p", "p/x", "whatis")]
    answers.compare([*commands, "print $xmm1.v2_double", "print $st0", "print $_siginfo.si_code",
                     "print $_siginfo._sifields._sigfault.si_addr"], *crashed())


def test_a_callers_scratch_registers_are_not_saved(arch):
    scratch = {"x86_64": "$rcx", "arm": "$r2", "aarch64": "$x9"}[arch]
    answers.check([("up", "…"), (f"print {scratch}", "<not saved>"),
                   (f"print {scratch} + 1", "register has not been saved in frame")],
                  *crashed(arch), arch=arch)


def test_a_program_at_rest():
    commands = [f"print {text}" for text in listed(
        "number; zero; corner; greeting; ring; add; sizeof(struct node); crash::calls; $pc; count")]
    answers.compare([*commands, "ptype crash::at", "info locals"], crashed()[0])


def test_frames_show_their_arguments_and_locals():
    text = 'text=0x… "hello, \\"world\\"\\n", ratio=2.5'
    answers.check([
        ("bt", f"#0  …crash (count=3, at=..., {text}) at values.c:…main (argc=1, argv=0x…"),
        ("set print frame-arguments all", ""),
        ("bt 1", f"#0  …crash (count=3, at={{x = 3, y = -4}}, {text}) at…"),
        ("set print frame-arguments none", ""),
        ("bt 1", "#0  …crash (count=..., at=..., text=..., ratio=...) at…"),
        ("set print frame-arguments presence", ""),
        ("bt 1", "#0  …crash (...) at…"),
        ("info locals", 'number = 1000\ncalls = 17\nsquares = {0, 1, 4}\n'
                        'matrix = {"aaaa", "bbbb", "cccc"}\nnumber = 6'),
        ("bt full", "#0 …\n        number = 1000\n…#1 …\n        outer = 77"),
    ], *crashed())


def test_json_holds_any_bytes():
    printed, listed_locals, failed = cairn.batch_json(
        ["print hostile", "info locals ^sq", "print missing"], *crashed(), status=1)[-3:]
    assert printed["type"] == "const char *" and printed["history"] == 1
    assert printed["value"].endswith(r'"\033[2J\a\377\302\233"')
    assert listed_locals == {"locals": [
        {"name": "squares", "type": "int [3]", "value": "{0, 1, 4}"}]}
    assert failed == {"error": 'No symbol "missing" in current context.'}


def test_completion():
    answers.check([
        ("complete print corner_p", "print corner_pointer"),
        ("complete print 1+squ", "print 1+squares"),
        ("complete print list.next->la", "print list.next->label"),
        ("complete print nested.ri", "print nested.right"),
        ("complete print (&path[1])->", "print (&path[1])->x\nprint (&path[1])->y"),
        ("complete print $_sigi", "print $_siginfo"),
        ("complete ptype struct hidde", "ptype struct hidden"),
    ], *crashed())


def test_memory_that_a_core_lacks_is_unavailable(tmp_path):
    program, core = crashed()
    address = int(answers.of_cairn(["output/x (long)&counting[10]"], program, core)[0], 16)
    # Make the segment end, in the file, where that element starts.
    data = bytearray(core.read_bytes())
    (table,), (count,) = struct.unpack_from("<Q", data, 32), struct.unpack_from("<H", data, 56)
    for header in range(table, table + 56 * count, 56):
        start, _, size = struct.unpack_from("<QQQ", data, header + 16)
        if start <= address < start + size:
            struct.pack_into("<Q", data, header + 32, address - start)
    (tmp_path / "core").write_bytes(data)
    answers.check([
        ("print counting", "{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, <unavailable> <repeats 290 times>}"),
        ("print counting[10]", "<unavailable>"),
        ("print counting[10] + 1", "value is not available"),
        ("print (char *)&counting[20]", "0x… <counting+80> <unavailable>"),
        ("print *null", "Cannot access memory at address 0x0"),
    ], program, tmp_path / "core")


def test_editors_are_told_a_symbols_file_and_type():
    said = cairn.run("-q", "--interpreter=mi3", programs.build("calls.c"),
                     input="-symbol-info-functions --name ^halve$\n").stdout
    assert f'fullname="{programs.SOURCES}/calls.c"' in said
    assert 'name="halve",type="float (float)"' in said
