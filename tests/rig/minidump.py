"""Turn a core into a Linux minidump, laid out as Breakpad's client would write it."""
import json
import struct
import subprocess
from pathlib import Path

from accuracy import elf
from rig import cairn, programs

THREADS, MODULES, MEMORY, EXCEPTION, SYSTEM, THREAD_NAMES = 3, 4, 5, 6, 7, 24
PROCESSORS = {"x86_64": 9, "arm": 5, "aarch64": 12, "old aarch64": 0x8003}
STACK_BYTES = 32768
TID = 4242


def library(arch, name):
    command = [programs.tool(arch, "g++"), f"-print-file-name={name}"]
    return Path(subprocess.check_output(command, text=True).strip())


def core_segments(core):
    """The type, address, bytes and offset of each."""
    for segment in elf.segments(core):
        layout = "<8xQ16xQ" if elf.is_wide(core) else "<4xI8xI"
        offset, size = struct.unpack_from(layout, core, segment.at.start)
        yield segment.kind, segment.address, core[offset:offset + size], offset


def first_registers(core):
    """The first thread's, whose note comes first."""
    notes = next(data for kind, _, data, _ in core_segments(core) if kind == elf.PT_NOTE)
    return struct.unpack_from("<34Q", notes, 132) if elf.is_wide(core) else \
        struct.unpack_from("<17I", notes, 92)


def context(processor, regs):
    """A thread's context, and its stack pointer."""
    if processor == "arm":
        return struct.pack("<18I", 0x40000002, *regs).ljust(368, b"\0"), regs[13]
    if processor == "aarch64":
        return struct.pack("<II33Q", 0x400003, regs[33], *regs[:33]).ljust(912, b"\0"), regs[31]
    if processor == "old aarch64":
        return struct.pack("<34QI", 0x80000002, *regs[:34]).ljust(796, b"\0"), regs[31]
    general = [regs[i] for i in (10, 11, 12, 5, 19, 4, 13, 14, 9, 8, 7, 6, 3, 2, 1, 0, 16)]
    return struct.pack("<48xI16xI48x17Q", 0x100003, regs[18], *general).ljust(1232, b"\0"), regs[19]


class Writer:
    def __init__(self):
        self.data, self.streams = bytearray(32 + 8 * 12), []

    def add(self, blob):
        """Return its location: the size, then the offset."""
        self.data += bytes(-len(self.data) % 8) + blob
        return struct.pack("<II", len(blob), len(self.data) - len(blob))

    def string(self, text):
        wide = text.encode("utf-16-le")
        return self.add(struct.pack("<I", len(wide)) + wide + b"\0\0")[4:]

    def stream(self, kind, blob):
        self.streams.append(struct.pack("<I", kind) + self.add(blob))

    def items(self, kind, items, padded=False):
        self.stream(kind, struct.pack("<I", len(items)) + bytes(4 * padded) + b"".join(items))

    def finish(self):
        head = struct.pack("<4sIII16x", b"MDMP", 0xA793, len(self.streams), 32)
        head += b"".join(self.streams)
        return head + bytes(self.data[len(head):])


def modules_on_the_stack(arch, program, core):
    """The path, start, size and build ID of each, the program first."""
    output = cairn.batch(["set backtrace past-main on", "bt"], "--json", "--sysroot",
                         programs.sysroot(arch), program, core).stdout
    found = {}
    for frame in json.loads(output)["frames"]:
        name = Path(frame["module"]).name
        file = program if name == program.name else library(arch, name)
        loads = [each for each in elf.segments(file.read_bytes()) if each.kind == elf.PT_LOAD]
        found[f"/elsewhere/é/{name}"] = (
            int(frame["pc"], 16) - int(frame["offset"], 16) + loads[0].address,
            loads[-1].address + loads[-1].size - loads[0].address,
            bytes.fromhex(frame["build_id"] or ""))
    return sorted(((path, *rest) for path, rest in found.items()),
                  key=lambda module: not module[0].endswith(program.name))


def assemble(processor, regs, modules, stack_start, stack_data):
    """For a crash at address 16, in a single thread."""
    writer = Writer()
    writer.stream(SYSTEM, struct.pack("<H4xB13xI", PROCESSORS[processor], 1, 0x8201)
                  + writer.string("Linux") + bytes(28))
    writer.items(MODULES, [
        struct.pack("<QI8x", start, size) + writer.string(path) + bytes(52)
        + writer.add(b"LEpB" + build_id) + bytes(24)
        for path, start, size, build_id in modules], padded=processor == "arm")
    crashed = writer.add(context(processor, regs)[0])
    writer.stream(EXCEPTION, struct.pack("<I4xII8xQ128x", TID, 11, 1, 16) + crashed)
    # The thread list shows the crashed thread somewhere else: in the handler that wrote the dump.
    in_handler = writer.add(context(processor, [0] * len(regs))[0])
    writer.items(THREAD_NAMES, [struct.pack("<I", TID) + writer.string("wörker") + bytes(4)])
    stack = struct.pack("<Q", stack_start) + writer.add(stack_data)
    writer.items(THREADS, [struct.pack("<I20x", TID) + stack + in_handler])
    writer.items(MEMORY, [stack])
    return writer.finish()


def from_core(processor, program, core_path, stack_bytes=STACK_BYTES):
    """Its modules lie at paths that do not exist."""
    core = core_path.read_bytes()
    regs = first_registers(core)
    sp = context(processor, regs)[1]
    start, data = next((address, data) for kind, address, data, _ in core_segments(core)
                       if kind == elf.PT_LOAD and address <= sp < address + len(data))
    modules = modules_on_the_stack(processor.removeprefix("old "), program, core_path)
    return assemble(processor, regs, modules, sp - 128, data[sp - 128 - start:][:128 + stack_bytes])
