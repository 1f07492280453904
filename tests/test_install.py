"""Installing, packaging and the demonstration."""
import json
import os
import re
import shutil
import subprocess

import pytest

from rig import cairn, programs, workspace

TOP = workspace.TOP


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def make(*arguments):
    """Other tests are running the program, so it must not be made again."""
    return call("make", "-C", workspace.BUILD, "-o", "cairn", "-o", "Makefile", *arguments)


def compiler():
    """The setting for configure that names this build's compiler, since gcc may be too old."""
    return "CC=" + re.search(r"^CC = (.*)", (workspace.BUILD / "Makefile").read_text(), re.M)[1]


def files_under(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def check_main_job(installed):
    # Unless it was built to use others, it needs none but the system's own libraries.
    if not re.search("-fsanitize|-rpath", (workspace.BUILD / "Makefile").read_text()):
        libraries = re.findall(r"=> (\S+)", call("ldd", installed))
        assert [path for path in libraries if not path.startswith(("/lib/", "/usr/lib/"))] == []
        assert "PATH)" not in call("readelf", "-d", installed)
    program = programs.build("five_crashes.c", "arm")
    core = programs.crash(program, "segfault", arch="arm")
    trace = json.loads(call(installed, "-batch", "--json", "-ex", "bt", program, core, cwd="/"))
    assert cairn.functions(trace) == ["crash", "inlined", "outer", "main"]


def test_install_and_uninstall(tmp_path):
    stage = tmp_path / "a stage"
    make("install", f"DESTDIR={stage}", "prefix=/opt/c")
    assert {"bin/cairn", "share/man/man1/cairn.1", "share/bash-completion/completions/cairn",
            "share/doc/cairn/commands.md"} <= set(files_under(stage / "opt/c"))
    check_main_job(stage / "opt/c/bin/cairn")
    make("uninstall", f"DESTDIR={stage}", "prefix=/opt/c")
    assert files_under(stage) == []


def test_a_missing_library_is_named_by_its_package(tmp_path):
    (tmp_path / "zlib.h").write_text("#error absent\n")
    done = subprocess.run([TOP / "configure", compiler(), f"CPPFLAGS=-I{tmp_path}"], cwd=tmp_path,
                          capture_output=True, text=True)
    assert done.returncode != 0 and "install the package zlib1g-dev" in done.stderr


def test_the_man_page_is_well_formed_and_has_every_option():
    done = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", TOP / "docs/cairn.1"],
                          capture_output=True, text=True)
    options = re.findall(r"^  (--?[a-z]+)", cairn.run("--help").stdout, re.M)
    assert done.stderr == "" and len(options) > 10
    assert [option for option in options if option not in done.stdout] == []


def test_the_readme_lists_exactly_the_pages_that_exist():
    listed = set(re.findall(r"^\| (docs/\S+)", (TOP / "README").read_text(), re.M))
    assert listed == {f"docs/{page.name}" for page in (TOP / "docs").glob("*.md")}


@pytest.mark.parametrize("words, expected", [
    (["--sy"], ["--sysroot"]), (["tri"], ["triage"]), (["triage", "--jo"], ["--jobs"]),
    (["--interpreter", "=", "d"], ["dap"]), (["-ex", "backt"], ["backtrace"]), (["-x", "a"], [])])
def test_bash_completion(words, expected, tmp_path):
    script = '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _cairn; echo "${COMPREPLY[@]}"'
    assert call("bash", "-c", script, TOP / "scripts/completion.bash", cairn.CAIRN, *words,
                cwd=tmp_path).split() == expected


def test_the_demonstration_shows_what_the_readme_does():
    shown = call(TOP / "scripts/demo", env={**os.environ, "CAIRN": str(cairn.CAIRN)})
    assert re.search(r'#1 .* in parse \(setting=\S+ "verbose"\) at sample.c:\d+  \[cfi\]', shown)

    def arm_frames(text):
        frames = re.findall(r"#\d+ .* from (?:/lib/|sample-arm).*", text)
        return [re.sub(r"0x[0-9a-f]+", "", frame) for frame in frames if "x86_64" not in frame]

    assert arm_frames(shown) == arm_frames((TOP / "README").read_text()) != []
    assert "Backtrace stopped" not in shown


@pytest.mark.slow
def test_tarball_and_package_work_with_the_sources_gone(tmp_path):
    make("dist")
    (tarball,) = workspace.BUILD.glob("cairn-*.tar.gz")
    call("tar", "-xf", shutil.move(tarball, tmp_path), cwd=tmp_path)
    source = tmp_path / tarball.name.removesuffix(".tar.gz")
    if (TOP / ".git").exists():
        assert set(call("git", "ls-files", cwd=TOP).splitlines()) <= set(files_under(source))
    call("./configure", compiler(), f"--prefix={tmp_path}/prefix", "CFLAGS=-O0", cwd=source)
    call("make", f"-j{os.cpu_count()}", "install", cwd=source)
    package = call(source / "scripts/make-deb", source).strip()
    assert "libreadline" in call("dpkg-deb", "--field", package, "Depends")
    call("dpkg-deb", "--extract", package, tmp_path / "package")
    shutil.rmtree(source)
    check_main_job(tmp_path / "prefix/bin/cairn")
    check_main_job(tmp_path / "package/usr/bin/cairn")
