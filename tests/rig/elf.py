"""Look into ELF files, and take them apart as packagers do."""
import re
import shutil
import struct
import subprocess
from collections import namedtuple

from rig import programs

Segment = namedtuple("Segment", "type flags offset address physical file_size memory_size align")
SEGMENT = struct.Struct("<IIQQQQQQ")
PT_LOAD, PT_NOTE = 1, 4


def output(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True,
                          **options).stdout


def build_id(path):
    return re.search(r"Build ID: (\w+)", output("readelf", "-n", path)).group(1)


def segments(data):
    """The program headers of a 64-bit file."""
    (offset,), (count,) = struct.unpack_from("<Q", data, 32), struct.unpack_from("<H", data, 56)
    return [Segment(*SEGMENT.unpack_from(data, offset + i * SEGMENT.size)) for i in range(count)]


def split(program, folder, arch="x86_64", link=False):
    """Copy a program into a folder; return its stripped form and its debug file."""
    stripped, debug = folder / program.name, folder / f"{program.name}.debug"
    objcopy = programs.tool(arch, "objcopy")
    output(objcopy, "--only-keep-debug", program, debug)
    output(objcopy, "--strip-all", *[f"--add-gnu-debuglink={debug}"] * link, program, stripped)
    return stripped, debug


def file_by_build_id(debug, directory):
    """Move a debug file to where its build ID names it."""
    name = build_id(debug)
    place = directory / ".build-id" / name[:2] / f"{name[2:]}.debug"
    place.parent.mkdir(parents=True)
    return shutil.move(debug, place)


def extend_section_count(path):
    """Move a 64-bit file's count of sections to where one of 65,280 or more has to stand."""
    data = bytearray(path.read_bytes())
    (table,), (count,) = struct.unpack_from("<Q", data, 40), struct.unpack_from("<H", data, 60)
    struct.pack_into("<H", data, 60, 0)
    struct.pack_into("<Q", data, table + 32, count)
    path.write_bytes(data)
