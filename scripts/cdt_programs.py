"""The programs that cdt-gdb-adapter's suite debugs, which its package leaves out.

They are written to fit the suite: it fixes their names, line numbers, variables and comments.
"""
import shutil
import subprocess
from pathlib import Path

EMPTY = """int main(void)
{
    return 0;
}
"""

SOURCES = {
    "empty.c": EMPTY,
    "empty space.c": EMPTY,
    "bug275-测试.c": EMPTY,
    "cwd.c": EMPTY.replace("0;", "0; /* STOP HERE */"),
    "disassemble.c": """int main(void) {
    return 0;
}
/* The suite reads on for more than a thousand bytes. */
void filler(void) { __asm__(".rept 2000; nop; .endr"); }
""",
    "segv.c": "int main(void) { return *(volatile int *)0; }\n",
    "count.c": """int g_variable, other(void), spaced(void); int main(void) {
    int count = 0, rest = 0;
    for (;;) { rest++;
        count++;

        rest += other() + spaced();
    }
}
""",
    "count_other.c": """int other(void) {
    return 1;
}
""",
    "count space.c": """int spaced(void) {
    int first = 1;
    int second = 2;
    first += second;

    return first;
}
""",
    "functions.c": """int other(void);
static int staticfunc1(void) {
    return 1;
}
static int staticfunc2(void) {
    return 2;
}

int sub(void) {
    return 0;
}

int main(void) {
    staticfunc1();
    staticfunc2();
    other();
    for (;;)
        sub();
}
""",
    "functions_other.c": """static int staticfunc1(void) {
    return 3;
}
static int staticfunc2(void) {
    return 4;
}
int other(void) { return staticfunc1() + staticfunc2(); }
""",
    "evaluate.cpp": """int main() {
    int monitor = 0;
    return monitor;
}
""",
    "loopforever.c": """#include <time.h>
#include <unistd.h>

volatile int var1, var2, stop;

static void inner1(void)
{
    var1++; /* inner1 stop */
}

static void inner2(void)
{
    var2++;
    usleep(1000);
}

int main(int argc, char **argv)
{
    time_t start = time(0); /* main function */

    while (!stop) {
        if (time(0) > start + 60)
            return 1;
        inner1();
        inner2();
    }

    return 0;
}
""",
    "mem.c": """int main(void)
{
    unsigned char array[] = {
        0xf1, 0xef, 0xd4, 0xfd, 0x72,
        0x48, 0x45, 0x0c, 0x2d, 0x13,
        0x74, 0xd6, 0xf6, 0x12, 0xdc,
        0, 0, 0, 0, 0,
    };

    unsigned char *parray = array;

    return parray != array;
}
""",
    "stderr.c": """#include <stdio.h>

int main(void)
{
    fputs("STDERR Here I am\\n", stderr);
    return 0;
}
""",
    "stepping.c": """#include <stdio.h>

static int getFromElsewhere(int start)
{ int sum = start; /* getFromElsewhere entry */
    for (int i = 0; i < 3; i++) /* getFromElsewhere for */
        sum += i;
    return sum;
}

int main(void)
{
    for (int i = 0; i < 5; i++) { /* main for */
        int got = getFromElsewhere(i); /* main getFromElsewhere call */
        printf("%d\\n", got); /* main printf call */
    }
}
""",
    "vars.c": """struct bar { int a, b; };
struct baz { float w; double v; };
struct foo { int x, y; struct bar z; struct baz aa; };

int main(void)
{
    int a = 1;
    int b = 2;
    int c = a + b; /* STOP HERE */
    struct foo r = {1, 2, {3, 4}, {3.1415, 1234.5678}};
    int d = r.x + r.y;
    int e = r.z.a + r.z.b;
    int f[] = {1, 2, 3};
    int g = f[0] + f[1] + f[2]; /* After array init */
    int rax = 1;
    const unsigned char h[] = {1, 16, 32};
    const unsigned char k[] = "hello"; /* char string setup */
    return 0;
}
""",
    "vars_cpp.cpp": """class Foo {
public:
    Foo(int a, int b, char c) : a(a), c(c), b(b) {}
    int a;
    char c;
private:
    int b;
};

int main()
{
    Foo *fooA = new Foo(1, 2, 'a');
    Foo *fooB = new Foo(3, 4, 'b');
    Foo *both[] = {fooA, fooB};
    return both[0] == both[1]; // STOP HERE
}
""",
    "vars_env.c": """#include <stdlib.h>

int main(void)
{
    char *path = getenv("PATH"), *envtest = getenv("ENV_TEST_VAR");
    char *test1 = getenv("VARTEST1"), *test2 = getenv("VARTEST2");
    char *test3 = getenv("VARTEST3"), *test4 = getenv("VARTEST4");
    return 0; /* STOP HERE */
}
""",
    "vars_globals.c": """struct point { int x, y; };
struct { int a, b; char char_array[11]; } s0 = {1, 2, "char_array"};
struct { int m; float n; struct point child, children[2]; } s1 = {1, 2, {3, 4}, {{5, 6}, {7, 8}}};

int main(void)
{
    return 0; /* INITIAL_STOP */
}
""",
    "socketServer.js": """const server = require('net').createServer(socket => {
    socket.on('error', () => {});
    socket.end('Hello World!\\n');
});
server.listen(0, '127.0.0.1', () => console.log(String(server.address().port)));
""",
}

PARTS = {"count.c": ["count_other.c", "count space.c"], "functions.c": ["functions_other.c"]}


def build(folder: Path) -> None:
    """Add the programs to the suite's folder, which holds its threaded one already."""
    for name, source in SOURCES.items():
        (folder / name).write_text(source)
    others = {"cwd.c", "socketServer.js", *(part for parts in PARTS.values() for part in parts)}
    commands = [["gcc" if name.endswith(".c") else "g++", "-o", Path(name).stem, name,
                 *PARTS.get(name, [])] for name in [*SOURCES, "MultiThread.cc"]
                if name not in others]
    commands.append(["gcc", "-o", "cwd.exe", f"-fdebug-prefix-map={folder}=.", "cwd.c"])
    for command in commands:
        subprocess.run([*command, "-g", "-O0", "-pthread"], cwd=folder, check=True)
    (folder / "EmptyDir").mkdir()
    (folder / "Debug").mkdir()
    shutil.copy(folder / "cwd.exe", folder / "Debug")
