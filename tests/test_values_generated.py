"""Seeded expressions, evaluated by cairn and by the compiler for the same target."""
import random
import struct
import subprocess

import pytest

from rig import answers, programs

TYPES = ["char", "signed char", "unsigned char", "short", "unsigned short", "int", "unsigned",
         "long", "unsigned long", "long long", "unsigned long long", "_Bool"]
# None is so narrow that a shift by 31 would be undefined.
UNUSUAL = ["__int128", "unsigned __int128"] + [
    f"{sign} _BitInt({width})" for sign in ("signed", "unsigned") for width in (32, 41, 64, 99)]
EDGES = [0, 1, 2, 7, 127, 128, 255, 32767, 65535, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**63 - 1]
FIELDS = {"a": "int a : 5", "b": "unsigned b : 7", "c": "unsigned c : 32", "d": "unsigned d : 31"}


def literal(chance):
    number = chance.choice(EDGES + [chance.getrandbits(chance.randint(1, 63))] * 4)
    return chance.choice(["%d", "%#x", "0%o"]) % number + chance.choice(
        ["", "", "", "u", "l", "ul", "ll", "ULL"])


def expression(chance, depth, types):
    """Signed overflow wraps under -fwrapv; division and shifts are kept defined."""
    if depth == 0:
        return chance.choice([literal(chance), f"v{chance.randrange(len(types))}",
                              f"fields.{chance.choice(list(FIELDS))}"])
    a, b, c = (expression(chance, chance.randrange(depth), types) for _ in range(3))
    plain = "* + - < > <= >= == != & ^ | && ||".split()
    return chance.choice([
        f"{a} {chance.choice(plain)} {b}", f"({a}) {chance.choice(plain)} ({b})",
        f"({a} {chance.choice(plain)} {b} {chance.choice(plain)} {c})",
        f"({a}) {chance.choice('/%')} (({b}) & 126 | 2)".join("()"),
        f"(({a}) {chance.choice(['<<', '>>'])} (({b}) & 31))",
        f"{chance.choice('-+~!')}({a})", f"(typeof(v{chance.randrange(len(types))}))({a})",
        f"({chance.choice(TYPES)})({a})",
        f"({a} ? {b} : {c})", f"sizeof(+({a}))"])


@pytest.mark.parametrize("arch, types", [
    ("x86_64", TYPES), ("arm", TYPES), ("aarch64", TYPES), ("x86_64", TYPES + UNUSUAL)])
def test_integer_expressions(arch, types, tmp_path):
    chance = random.Random(f"integers {arch}")
    texts = [expression(chance, 4, types) for _ in range(400)]
    # The value, the size and the signedness of each.
    questions = [f'"%llu %d %d\\n", (unsigned long long)({text}), (int)sizeof(+({text})), '
                 f'(int)(({text}) * 0 - 1 < 0)' for text in texts]
    source = tmp_path / "integers.c"
    source.write_text("\n".join([
        "#include <stdio.h>",
        *[f"{name} v{index} = {chance.getrandbits(64)}ull;" for index, name in enumerate(types)],
        f"struct {{ {'; '.join(FIELDS.values())}; }} fields = {{-11, 100, 4000000000u, 5}};",
        "int main(void) {", *[f"printf({question});" for question in questions], "}"]))
    compiler = "gcc" if types is TYPES else answers.C23_COMPILER
    program = programs.build(source, arch, "-g -w -Wno-parentheses -fwrapv", compiler)
    runner = [] if arch == "x86_64" else programs.emulator(arch)
    expected = subprocess.run([*runner, program], capture_output=True, text=True, check=True)
    ours = answers.of_cairn([f"printf {question}" for question in questions], program, arch=arch)
    assert not (report := answers.differences(texts, ours, expected.stdout.splitlines())), report


@pytest.mark.parametrize("name, code, digits", [("float", "f", 9), ("double", "d", 17)])
def test_floating_point_rounds_and_prints_as_the_c_library_does(name, code, digits):
    chance = random.Random(name)
    size = struct.calcsize(code)
    numbers = [struct.unpack(code, chance.randbytes(size))[0] for _ in range(150)]
    numbers += [chance.uniform(-1, 1) * 10 ** chance.randint(-7, 19) for _ in range(150)]
    numbers += [5e-324, 1e-45, 0.7e-45, 1e-40, 0.5, 1e9, 1e17, 999999999.5, 0.0001, 0.00001]
    numbers = [number for number in numbers if number == number and abs(number) != float("inf")]
    commands = [f"print ({name}){number.hex()}" for number in numbers]
    expected = ["%.*g" % (digits, struct.unpack(code, struct.pack(code, number))[0])
                for number in numbers]
    assert not (report := answers.differences(commands, answers.of_cairn(commands), expected)), \
        report


def test_mangled_expressions_get_errors_and_never_crash():
    chance = random.Random("mangled")
    words = ("( ) [ ] { } * & - + ~ ! . -> , ? : :: @ = += << < > / % ++ ' \" \\ sizeof struct "
             "typeof unsigned long char const int 0 1 -1 1e 0x 99999999999 1.5 'a' \"s\" $ $$ $x "
             "$pc $xmm0 $_siginfo ring bits grid nested add null handle squares plane vector "
             "point parcel crash 'values.c' next x static_cast $_streq $_memeq $_element").split()
    commands = [f"{chance.choice(['print', 'print/x', 'ptype', 'output'])} "
                + " ".join(chance.choices(words, k=chance.randint(1, 7))) for _ in range(3000)]
    program = programs.build("values.c", "x86_64", "values_other.c -g -O0 ")
    replies = answers.of_cairn(commands, program, programs.crash(program))
    assert all(replies) and sum("syntax error" not in reply for reply in replies) > 300
