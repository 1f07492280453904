import shutil

from . import small_program

OPTIONS = ["-max_len=1024"]
MUTATIONS = 500


def seeds(fixtures):
    shutil.copy(small_program("x86_64"), fixtures / "program")
    yield bytes(700)
    yield b"\x40" + bytes(400)
