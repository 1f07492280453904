"""The standard corpora. A "bare" one has lost the unwind tables of all but libc and the loader."""
import sys

from accuracy.record import MUSL_WORKLOAD, Recipe, corpus_folder, record
from debian_root import RigError

LUA = ["/usr/bin/lua5.4", "-e", """local t = {}
for i = 1, 30 do t[i] = ("%d:%5.2f"):format(i * 37 % 11, i / 3) end
table.sort(t, function(a, b) return a > b end)
print((table.concat(t, " "):gsub("%d+", function(s) return #s end)))"""]
JSONNET = ["/usr/bin/jsonnet", "-e",
           'local f(n) = if n < 2 then n else f(n - 1) + f(n - 2); {a: [f(4), "x" + 1]}']
AWK = ('BEGIN { for (i = 1; i < 4; i++) a[i] = sprintf("%.20g", exp(i / 3) * sin(i) + 7 ^ (40 * i))'
       '; gsub(/[0-4]+/, "<&>", a[2]); print a[2] }')
SQLITE = ["/usr/bin/sqlite3", "-init", "/dev/null", ":memory:",
          "create table t(a, b); insert into t values (1, 2.5), (3, 4); "
          "select a, sum(b) from t group by a order by 2"]
GPG = ["/usr/bin/gpg", "--homedir", ".", "--quiet", "--print-mds",
       "/usr/lib/arm-linux-gnueabihf/gconv/gconv-modules"]
MAWK = ('BEGIN { for (i = 1; i < 4; i++) { s = sprintf("%.9g", exp(i) * atan2(i, 3) ^ 1.5); '
        'gsub(/[0-4]+/, "<&>", s); print s } }')
SED = ["/bin/sed", "-E", "-n", r"1,3s/([a-z]+):x/\U\1/p", "/etc/passwd"]
NETTLE = ["/usr/bin/nettle-hash", "-a", "sha3_256", "/etc/passwd"]
# An unpacked package has no alternatives, so the loader is told where this BLAS is.
BLAS = ["/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2", "--library-path",
        "/usr/lib/x86_64-linux-gnu/openblas-serial", "/usr/lib/x86_64-linux-gnu/blas/xblat1d"]

CORPORA = {
    "armhf-lua": Recipe("armhf", ["lua5.4"], LUA),
    "armel-lua": Recipe("armel", ["lua5.4"], LUA),
    "armhf-c++": Recipe("armhf", ["jsonnet"], JSONNET),
    "arm64-lua": Recipe("arm64", ["lua5.4"], LUA),
    "amd64-lua": Recipe("amd64", ["lua5.4"], LUA),
    "arm64-lua-bare": Recipe("arm64", ["lua5.4"], LUA, drop_tables=True),
    "amd64-lua-bare": Recipe("amd64", ["lua5.4"], LUA, drop_tables=True),
    "armhf-rust": Recipe("armhf", ["hexyl"], ["/usr/bin/hexyl", "-n", "64", "/usr/bin/hexyl"]),
    "armhf-crypto": Recipe("armhf", ["gpg"], GPG),
    "armhf-musl": Recipe("armhf", ["musl-dev"], [MUSL_WORKLOAD]),
    "armel-gawk": Recipe("armel", ["gawk"], ["/usr/bin/gawk", "-M", AWK]),
    "arm64-static-bare": Recipe("arm64", ["busybox-static"], ["/usr/bin/busybox", "awk", AWK],
                                drop_tables=True),
    "arm64-musl-bare": Recipe("arm64", ["musl-dev"], [MUSL_WORKLOAD], drop_tables=True),
    "amd64-c++-bare": Recipe("amd64", ["jsonnet"], JSONNET, drop_tables=True),
    "amd64-sqlite-bare": Recipe("amd64", ["sqlite3"], SQLITE, drop_tables=True),
    "armhf-re2c": Recipe("armhf", ["re2c"], ["/usr/bin/re2c", "--help"]),
    "armhf-mawk": Recipe("armhf", ["mawk"], ["/usr/bin/mawk", MAWK]),
    "armel-sed": Recipe("armel", ["sed"], SED),
    "arm64-hyperfine-bare": Recipe("arm64", ["hyperfine"], ["/usr/bin/hyperfine", "--help"],
                                   drop_tables=True),
    "amd64-nettle-bare": Recipe("amd64", ["nettle-bin"], NETTLE, drop_tables=True),
    "amd64-openblas": Recipe("amd64", ["libblas-test", "libopenblas0-serial"], BLAS),
}


def ensure_recorded(name: str) -> None:
    if (corpus_folder(name) / "truth.json").exists():
        return
    if name not in CORPORA:
        raise RigError(f"no corpus is named {name}; the standard ones are {', '.join(CORPORA)}")
    print(record(name, CORPORA[name]), file=sys.stderr)
