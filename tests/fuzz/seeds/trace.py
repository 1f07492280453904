import shutil

from rig import cairn, elf, programs

from . import small_program


def seeds(fixtures):
    program = shutil.copy(small_program("x86_64", "-g -O2"), fixtures / "freestanding")
    (fixtures / "parts").mkdir(exist_ok=True)
    for variant in program, elf.split(program, fixtures / "parts")[0]:
        core = programs.crash(variant)
        yield cairn.run("triage", "--json", core, fixtures / "absent", status=1).stdout.encode()
        yield cairn.batch(["bt"], "--json", core).stdout.encode()
