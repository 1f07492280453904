import re
import shutil
import subprocess
from pathlib import Path

from rig import programs

OPTIONS = ["-max_len=256"]

EXPRESSIONS = r"""
*this
why == "brief" && tries + 1.5f > -side ? 'a' : L'\x41'
(unsigned long long)ints.items[1] << 3 % 07 | ~0x1fu
*(Box<int, 2> *)&ints@3
static_cast<shapes::Named *>(&square)->name[2]
dynamic_cast<shapes::Square *>(shape)
diamond
$x = {{1, 2}, {3, 4}}, $x[1][0] += 2, $$2
(int (*const *)(char, ...))0
sizeof(typeof(plain)[3][2]) + _Alignof(struct Item)
{short[2]}&'objects.cc'::plain
spelt[2].size() + $_strlen(words[0]) + $_element(chain, 1)
owned->name
$xmm0.v4_float[1] * $rip + $_siginfo.si_code
(Item){1} == (Item){{2}}
square.*&Square::side + *maybe
queue
hashed
main::argc@entry
"%-5.2s %#llx %g %c %p %V\n", brief, 1, 2.5e3L, 65, shape, jagged
"""


def copy_libraries(program, sysroot):
    """Without their debug information, all of which each new unknown name would search."""
    listing = subprocess.check_output(["ldd", program], text=True)
    for name in re.findall(r"(/\S+) \(0x", listing):
        library = Path(name).resolve()
        copy = sysroot / library.relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["objcopy", "--strip-debug", library, copy], check=True)


def seeds(fixtures):
    program = programs.build("objects.cc", "x86_64", "-std=c++17 -no-pie -g -O0")
    shutil.copy(program, fixtures / "program")
    shutil.copy(programs.crash(program), fixtures / "core")
    copy_libraries(program, fixtures)
    for number, text in enumerate(EXPRESSIONS.strip().splitlines()):
        yield bytes([number * 16 % 128]) + text.encode()
    yield b"\xffsquare.si"
