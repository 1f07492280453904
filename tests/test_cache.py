"""The cache is private and bounded, and whatever happens to it changes only the speed."""
import os
import random
import resource
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from rig import cairn, programs, workspace

SOURCE = workspace.TOP / "scripts/benchmarks/programs/small_abort.c"
COMMANDS = ["bt", "print main_arena.top != 0", "info line qsort_r"]


def session(home, *arguments, environment=(), **options):
    """libc has enough DWARF to be cached."""
    program = programs.build(SOURCE, flags="-g -O2")
    done = cairn.batch(COMMANDS, program, programs.crash(program, *arguments), **options,
                       env={**os.environ, "XDG_CACHE_HOME": str(home), **dict(environment)})
    return done.stdout, done.stderr


@pytest.fixture(scope="module")
def expected():
    uncached = session(workspace.path() / "unused", "1", environment={"CAIRN_CACHE_MB": "0"})
    assert "msort.c" in uncached[0] and not (workspace.path() / "unused").exists()
    return uncached


def files(home):
    return sorted((home / "cairn").iterdir())


def test_a_filled_cache_is_private_and_is_used(tmp_path, expected):
    assert session(tmp_path, "1", umask=0) == expected
    assert stat.S_IMODE((tmp_path / "cairn").stat().st_mode) == 0o700
    assert {stat.S_IMODE(file.stat().st_mode) for file in files(tmp_path)} == {0o600}
    inodes = {file: file.stat().st_ino for file in files(tmp_path)}
    assert session(tmp_path, "1") == expected
    # Anything worked out again would have been saved in a new file.
    assert {file: file.stat().st_ino for file in files(tmp_path)} == inodes


def test_a_cache_filled_by_another_crash(tmp_path, expected):
    assert session(tmp_path) != expected
    assert session(tmp_path, "1") == expected


@pytest.mark.parametrize("damage", ["bytes", "truncated", "zeroed", "swapped", "fifo", "folder"])
def test_damage_changes_nothing(tmp_path, expected, damage):
    session(tmp_path, "1")
    contents = [file.read_bytes() for file in files(tmp_path)]
    chance = random.Random(damage)
    for number, file in enumerate(files(tmp_path)):
        data = bytearray(contents[number - (damage == "swapped")])
        if damage == "bytes":
            for at in chance.sample(range(len(data) // 8, len(data)), len(data) // 200):
                data[at] ^= 1 << chance.randrange(8)
        elif damage in ("truncated", "zeroed"):
            data[len(data) // 2:] = bytes(len(data) // 2 * (damage == "zeroed"))
        file.unlink()
        {"fifo": os.mkfifo, "folder": os.mkdir}.get(damage, lambda _: file.write_bytes(data))(file)
    assert session(tmp_path, "1") == expected
    assert session(tmp_path, "1") == expected


def test_a_cache_that_cannot_be_written(tmp_path, expected):
    (tmp_path / "file").touch()
    assert session(tmp_path / "file", "1") == expected
    assert session(tmp_path, "1", preexec_fn=lambda: resource.setrlimit(
        resource.RLIMIT_FSIZE, (100, 100))) == expected
    assert not list(tmp_path.glob("cairn/*"))


def test_concurrent_runs(tmp_path, expected):
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda _: session(tmp_path, "1"), range(6))) == {expected}
    assert not list(tmp_path.glob("cairn/draft*"))
    assert session(tmp_path, "1") == expected


def test_the_least_recently_used_files_are_evicted(tmp_path, expected):
    (tmp_path / "cairn").mkdir(mode=0o777)
    for name, age in (("old", 1000), ("recent", 2000), ("draft-abandoned", 3000)):
        (tmp_path / "cairn" / name).write_bytes(b"x" * (3 << 20))
        os.utime(tmp_path / "cairn" / name, (age, age))
    assert session(tmp_path, "1", environment={"CAIRN_CACHE_MB": "6"}) == expected
    assert {file.name for file in files(tmp_path)} & {"old", "recent", "draft-abandoned"} == \
        {"recent"}
    assert sum(file.stat().st_size for file in files(tmp_path)) <= 6 << 20
    assert stat.S_IMODE((tmp_path / "cairn").stat().st_mode) == 0o700


def build_large(folder):
    """With enough DWARF to be cached."""
    members = "".join(f"int member{number};" for number in range(8000))
    (folder / "a.c").write_text(f"struct {{ {members} }} big;\nint main(void) {{ return 0; }}\n")
    subprocess.run(["gcc", "-g", "a.c", "-o", "full"], cwd=folder, check=True)
    return (folder / "full").read_bytes()


def test_a_program_that_is_replaced_during_a_session(tmp_path):
    (tmp_path / "next").write_bytes(build_large(tmp_path).replace(b"main\0", b"mein\0"))
    answers = [cairn.batch([*first, "info line main"], tmp_path / "full", status=None, cwd=tmp_path,
                           env={**os.environ, "XDG_CACHE_HOME": str(tmp_path)}).stdout
               for first in (["shell mv next full"], [])]
    assert "<main>" in answers[0] and "main" not in answers[1]


def test_files_that_share_a_build_id_never_mix(tmp_path):
    """Even at one path, with one size and one time of modification."""
    full = build_large(tmp_path)
    subprocess.run(["strip", "full", "-o", "stripped"], cwd=tmp_path, check=True)
    program = tmp_path / "program"

    def look(contents):
        program.write_bytes(contents)
        os.utime(program, (1000, 1000))
        return cairn.batch(["info line main"], program, status=None,
                           env={**os.environ, "XDG_CACHE_HOME": str(tmp_path)}).stdout

    assert "<main>" in look(full) and files(tmp_path)
    assert "main" not in look(full.replace(b"main\0", b"mein\0"))
    assert "main" not in look((tmp_path / "stripped").read_bytes())
    assert "<main>" in look(full)
