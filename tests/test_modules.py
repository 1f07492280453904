"""Finding and verifying the files of modules, their debug files, and their symbols."""
import lzma
import os
import re
import shutil
import socket
import subprocess
import time
import urllib.request

import pytest

from rig import cairn, elf, programs

STACK = ["callback", "hidden_helper", "first_build", "main"]
REBUILT = "-DNAME=other_build -DVALUE=2"


def plugin(flags="", arch="x86_64"):
    return programs.build("module_plugin.c", arch, f"-g -shared -fPIC -Wl,--build-id {flags}")


def crash_with(library, folder, how="", arch="x86_64"):
    """Crash the host with a copy of the library; return the core and both copies."""
    host = shutil.copy(programs.build("module_host.c", arch), folder / "host")
    library = shutil.copy(library, folder / "libplugin.so")
    return programs.crash(host, library, how, arch=arch), host, library


def backtrace(*arguments, settings=(), **options):
    before = [word for setting in settings for word in ("-iex", f"set {setting}")]
    done = cairn.batch(["bt"], *before, *arguments, **options)
    names = re.findall(r"^#\d+ +(?:0x\w+ in )?(\S+) \(", done.stdout, re.M)
    return names, done


def test_dlopened_library_but_not_its_mapping_as_data(arch, tmp_path):
    core, _, _ = crash_with(plugin(arch=arch), tmp_path, arch=arch)
    assert backtrace(core)[0] == STACK
    assert cairn.batch(["info sharedlibrary"], core).stdout.count("libplugin.so") == 1


def test_vdso(tmp_path):
    core, _, _ = crash_with(plugin(), tmp_path, "vdso")
    frames = cairn.batch_json(["bt"], core)[-1]["frames"]
    assert frames[0]["module"] == "linux-vdso.so.1"
    assert [frame["function"] for frame in frames[-4:]] == STACK
    assert {frame["method"] for frame in frames} == {"registers", "cfi"}


def test_rebuilt_library_lends_nothing(tmp_path):
    core, _, library = crash_with(plugin(), tmp_path)
    shutil.copy(plugin(REBUILT), library)
    names, done = backtrace(core)
    assert names[:2] == ["callback", "??"] and "other_build" not in done.stdout
    (warning,) = done.stderr.splitlines()
    assert elf.build_id(plugin()) in warning and elf.build_id(library) in warning

    (tmp_path / "old").mkdir()
    shutil.copy(plugin(), tmp_path / "old/libplugin.so")
    assert backtrace(core, settings=[f"solib-search-path /nowhere:{tmp_path}/old"])[0] == STACK


def test_rebuilt_library_without_build_id(tmp_path):
    core, _, library = crash_with(plugin("-Wl,--build-id=none"), tmp_path)
    names, done = backtrace(core)
    assert (names, done.stderr) == (STACK, "")
    shutil.copy(plugin(f"-Wl,--build-id=none {REBUILT}"), library)
    names, done = backtrace(core)
    assert names[:2] == ["callback", "??"] and "bytes differ" in done.stderr


def test_a_rebuild_that_moves_no_code_is_noticed_without_build_id(tmp_path):
    core, _, library = crash_with(plugin("-Wl,--build-id=none"), tmp_path)
    os.utime(library, (core.stat().st_mtime + 9,) * 2)
    assert "newer than the core" in backtrace(core)[1].stderr

    shutil.copy(plugin("-Wl,--build-id=none -Dhidden_helper=quite_another_function"), library)
    names, done = backtrace(core)
    assert names[:2] == ["callback", "??"] and "bytes differ" in done.stderr


@pytest.mark.parametrize("make", [os.mkfifo, lambda path: os.symlink("/dev/zero", path)])
def test_a_path_in_a_core_that_is_no_file_is_not_opened(make, tmp_path):
    (tmp_path / "parts").mkdir()
    library, debug = elf.split(plugin(), tmp_path / "parts", link=True)
    core, host, library = crash_with(library, tmp_path)
    make(tmp_path / debug.name)
    names, done = backtrace(core, timeout=20)
    assert names == ["callback", "??", "first_build", "main"] and "regular file" in done.stderr
    for path in host, library:
        os.unlink(path)
        make(path)
    assert f"{host} was not used" in backtrace(core, timeout=20)[1].stderr


def test_rebuilt_program(arch, tmp_path):
    program = shutil.copy(programs.build("triage_crashes.c", arch), tmp_path / "program")
    core = programs.crash(program, "null", arch=arch)
    shutil.copy(programs.build("triage_crashes.c", arch, "-g -O2"), program)
    names, done = backtrace(program, core)
    assert names[0] == "??" and not {"store", "write_null", "main"} & set(names)
    assert done.stderr.count(f"{program} was not used") == 1


def test_deleted_files_are_found_beside_the_core(tmp_path):
    core, _, _ = crash_with(plugin(), tmp_path, "delete")
    core = shutil.copy(core, tmp_path / "dump")
    assert elf.build_id(plugin()) in cairn.batch(["x/i $pc", "bt"], core, status=None).stderr
    (tmp_path / "kept").mkdir()
    shutil.copy(programs.build("module_host.c"), tmp_path / "kept/host")
    shutil.copy(plugin(), tmp_path / "kept/libplugin.so")
    assert backtrace(shutil.move(core, tmp_path / "kept/dump"))[0] == STACK


def test_running_program_whose_files_are_gone(tmp_path):
    host = shutil.copy(programs.build("module_host.c"), tmp_path / "host")
    library = shutil.copy(plugin(), tmp_path / "libplugin.so")
    with subprocess.Popen([host, library, "wait"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        os.unlink(host)
        os.unlink(library)
        shutil.copy(plugin(REBUILT), library)
        names, _ = backtrace("-p", process.pid)
    # Only a privileged user can open the deleted library; others see its exported names.
    assert names[-4:] in (STACK, ["callback", "??", "first_build", "main"])


@pytest.mark.slow  # many CI containers forbid user namespaces
def test_running_program_in_a_container(tmp_path):
    host = programs.build("module_host.c")
    script = (f"mount -t tmpfs none {tmp_path} && cp {host} {plugin()} {tmp_path} && "
              f"exec {tmp_path}/{host.name} {tmp_path}/{plugin().name} wait")
    shutil.copy(plugin(REBUILT), tmp_path)
    with subprocess.Popen(["unshare", "-rm", "sh", "-c", script], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        assert process.stdout.readline(), "this test needs user namespaces"
        names, done = backtrace("-p", process.pid)
    assert names[-4:] == STACK and "warning" not in done.stderr


def test_absolute_links_resolve_inside_the_sysroot(tmp_path):
    core, _, library = crash_with(plugin(), tmp_path)
    root = tmp_path / "root"
    inside = root / library.relative_to("/")
    inside.parent.mkdir(parents=True)
    inside.symlink_to("/../../opt/current/real.so")
    (root / "opt/v1").mkdir(parents=True)
    (root / "opt/current").symlink_to("/opt/v1")
    shutil.move(library, root / "opt/v1/real.so")
    assert backtrace("--sysroot", root, core)[0] == STACK


def test_stripped_code_never_takes_the_nearest_name(tmp_path):
    core, _, _ = crash_with(plugin("-s"), tmp_path)
    assert backtrace(core)[0] == ["callback", "??", "first_build", "main"]


@pytest.fixture
def stripped(tmp_path):
    """A core whose library is stripped, and the library's debug file, put out of the way."""
    (tmp_path / "parts").mkdir()
    library, debug = elf.split(plugin(), tmp_path / "parts")
    return crash_with(library, tmp_path)[0], debug


def test_debug_file_by_build_id(stripped, tmp_path):
    core, debug = stripped
    elf.file_by_build_id(debug, tmp_path / "debug")
    names, done = backtrace(core, settings=[f"debug-file-directory /nowhere:{tmp_path}/debug"])
    assert names == STACK
    assert f"module_plugin.c:{programs.line_of('module_plugin.c', 'calls back')}" in done.stdout


@pytest.mark.parametrize("flags", ["", "-Wl,--build-id=none"])
def test_debug_link(flags, tmp_path):
    (tmp_path / ".debug").mkdir()
    library, debug = elf.split(plugin(flags), tmp_path / ".debug", link=True)
    core, _, _ = crash_with(library, tmp_path)
    assert backtrace(core)[0] == STACK
    with open(debug, "ab") as file:
        file.write(b"changes the checksum")
    names, done = backtrace(core)
    assert ("checksum" in done.stderr, names[1]) == ((True, "??") if flags else (False, STACK[1]))


def test_mini_debug_info(stripped, tmp_path):
    core, debug = stripped
    elf.output("objcopy", "-S", "--keep-symbol=hidden_helper", debug)
    (tmp_path / "mini.xz").write_bytes(lzma.compress(debug.read_bytes()))
    elf.output("objcopy", f"--add-section=.gnu_debugdata={tmp_path}/mini.xz",
               tmp_path / "libplugin.so")
    assert backtrace(core)[0] == STACK


def test_debuginfod(stripped, tmp_path):
    core, _ = stripped
    os.unlink(tmp_path / "libplugin.so")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    environment = {**os.environ, "DEBUGINFOD_CACHE_PATH": str(tmp_path / "downloads"),
                   "no_proxy": "127.0.0.1"}
    loopback = programs.build("loopback_only.c", flags="-shared -fPIC")
    server = subprocess.Popen(["debuginfod", "-F", "-p", str(port), "-d", ":memory:", "-c1", "-C2",
                               tmp_path / "parts"], stderr=subprocess.DEVNULL,
                              env={**environment, "LD_PRELOAD": str(loopback)})
    try:
        for kind in "debuginfo", "executable":
            wait_until_served(server, f"{url}/buildid/{elf.build_id(plugin())}/{kind}")
        assert backtrace(core, env=environment)[0][1] == "??"
        assert not (tmp_path / "downloads").exists()
        names, done = backtrace(core, env={**environment, "DEBUGINFOD_URLS": url})
        assert names == STACK and "module_plugin.c:" in done.stdout
    finally:
        server.kill()
        server.wait()


def wait_until_served(server, url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    while server.poll() is None:
        try:
            return direct.open(url).close()
        except OSError:
            time.sleep(0.05)
    raise AssertionError("debuginfod has exited")


def symbols_at(program, addresses):
    """What covers each address, asked often enough to be answered by scan and by index."""
    commands = [f"info symbol {address}" for address in addresses]
    answers = [line.split()[0] for line in cairn.batch(commands * 40, program).stdout.splitlines()]
    assert answers == answers[:len(addresses)] * 40
    return answers[:len(addresses)]


def test_symbols_without_a_size(arch, tmp_path):
    program = programs.build("symbol_shapes.c", arch, "-no-pie -rdynamic")
    addresses = elf.output(*[] if arch == "x86_64" else programs.emulator(arch), program).split()
    assert symbols_at(program, addresses[1:]) == ["sized", "No"]
    assert symbols_at(program, addresses) == ["unsized", "sized", "No"]
    assert symbols_at(elf.split(program, tmp_path, arch)[0], addresses) == ["No", "sized", "No"]


@pytest.mark.parametrize("flags", ["", "-Wl,-z,now -fcf-protection -Wl,-z,ibtplt"])
def test_plt_stubs_agree_with_objdump(arch, flags):
    if flags and arch != "x86_64":
        flags = {"arm": "-Wl,--long-plt", "aarch64": "-no-pie -Wl,-z,force-bti,-z,pac-plt"}[arch]
    program = programs.build("module_host.c", arch, flags)
    listing = elf.output(programs.tool(arch, "objdump"), "-d", program)
    stubs = dict(re.findall(r"^(\w+) <(\w+@plt)>:", listing, re.M))
    assert "dlopen@plt" in stubs.values()
    assert symbols_at(program, [int(address, 16) + 5 for address in stubs]) == [*stubs.values()]


def test_a_plt_stub_that_authenticates_as_it_jumps(tmp_path):
    program = programs.build("module_host.c", "aarch64", "")
    listing = elf.output(programs.tool("aarch64", "objdump"), "-d", program)
    br, braa = bytes.fromhex("20021fd6"), bytes.fromhex("300a1fd7")
    (tmp_path / "signed").write_bytes(program.read_bytes().replace(br, braa))
    address = int(re.search(r"^(\w+) <dlopen@plt>:", listing, re.M)[1], 16)
    assert symbols_at(tmp_path / "signed", [address + 12]) == ["dlopen@plt"]


@pytest.mark.parametrize("mangled, readable", [
    ("_ZN5shape4areaEi", "shape::area"),
    ("_ZN4core9panicking5panic17h0123456789abcdefE", "core::panicking::panic"),
    ("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"),
])
def test_demangling(mangled, readable):
    program = programs.build("triage_crashes.c", flags=f"-Dwrite_null={mangled}")
    trace = cairn.batch_json(["bt"], programs.crash(program, "null"))[-1]
    assert cairn.functions(trace)[0].split("(")[0] == readable
