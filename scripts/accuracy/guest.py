"""A program stopped under qemu-user's RSP stub, which can be stepped and read."""
import os
import shutil
import socket
import struct
import subprocess
import time
from pathlib import Path
from typing import Iterator, NamedTuple, Optional

from debian_root import RigError

KERNEL_HELPERS = 0xFFFF0000  # ARM's, which qemu runs outside the program
AT_ENTRY = 9


class Arch(NamedTuple):
    qemu: str
    cpu: str
    machine: int  # this and the flags are for the ELF header
    flags: int
    word: int
    base: int  # where qemu maps the guest's address 0
    sp: int  # these three index the words of the stub's `g` reply
    pc: int
    lr: Optional[int]
    syscall: bytes


ARM = Arch("qemu-arm", "cortex-a15", 40, 0x05000000, 4, 1 << 44, 13, 15, 14, b"\0\0\0\xef")
ARCHES = {
    "armhf": ARM,
    "armel": ARM,
    "arm64": Arch("qemu-aarch64", "neoverse-n1", 183, 0, 8, 0, 31, 32, 30, b"\1\0\0\xd4"),
    "amd64": Arch("qemu-x86_64", "Nehalem", 62, 0, 8, 0, 7, 16, None, b"\x0f\x05"),
}


class Mapping(NamedTuple):
    start: int
    end: int
    writable: bool
    offset: int
    path: str


class Ended(Exception):
    """The program exited, or got a signal."""


class Guest:
    def __init__(self, arch: Arch, root: Path, command: list[str], scratch: Path) -> None:
        self.arch, self.root, self.command = arch, root, command
        qemu = shutil.which(arch.qemu)
        if not qemu:
            raise RigError(f"{arch.qemu} is missing: install the package qemu-user")
        base = ["-B", hex(arch.base)] if arch.base else []
        self.stub = f"{scratch}/stub"
        self.qemu = subprocess.Popen(
            [qemu, "-cpu", arch.cpu, *base, "-seed", "1", "-L", str(root), "-g", self.stub,
             "-0", command[0], f"{root}{command[0]}", *command[1:]],
            env=dict[str, str](), cwd=scratch, stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL)
        self.link = socket.socket(socket.AF_UNIX)
        self.unit = "I" if arch.word == 4 else "Q"
        self.layout = struct.Struct(f"<{arch.pc + 1}{self.unit}")

    def __enter__(self) -> "Guest":
        while self.link.connect_ex(self.stub):
            if self.qemu.poll() is not None:
                raise RigError(f"{self.arch.qemu} did not start")
            time.sleep(0.02)
        self.memory = os.open(f"/proc/{self.qemu.pid}/mem", os.O_RDONLY)
        self.resume(b"?")
        self.auxv = self.read_auxv()
        return self

    def __exit__(self, *_: object) -> None:
        self.qemu.kill()
        self.qemu.wait()
        self.link.close()
        os.close(self.memory)

    def ask(self, packet: bytes) -> bytes:
        self.link.sendall(b"+$%s#%02x" % (packet, sum(packet) & 255))
        reply = b""
        while reply[-3:-2] != b"#":
            if not (chunk := self.link.recv(8192)):
                raise Ended
            reply += chunk
        return reply[reply.index(b"$") + 1:-3]

    def resume(self, packet: bytes) -> None:
        if self.ask(packet)[:3] not in (b"T05", b"S05"):
            raise Ended
        self.raw = bytes.fromhex(self.ask(b"g").decode())
        self.regs: tuple[int, ...] = self.layout.unpack_from(self.raw)
        self.pc, self.sp = self.regs[self.arch.pc], self.regs[self.arch.sp]

    def run_to(self, *addresses: int) -> None:
        if self.pc in addresses:
            return
        for address in addresses:
            self.ask(b"Z0,%x,2" % address)
        self.resume(b"c")
        for address in addresses:
            self.ask(b"z0,%x,2" % address)

    def read(self, address: int, size: int) -> bytes:
        return os.pread(self.memory, size, self.arch.base + address)

    def word(self, address: int) -> int:
        return int.from_bytes(self.read(address, self.arch.word), "little")

    def read_auxv(self) -> dict[int, int]:
        size = self.arch.word
        at = self.sp + (self.word(self.sp) + 2) * size
        while self.word(at):
            at += size
        auxv, at = {}, at + size
        while key := self.word(at):
            auxv[key], at = self.word(at + size), at + 2 * size
        return auxv

    def in_kernel(self) -> bool:
        return self.arch is ARM and self.pc >= KERNEL_HELPERS

    def ways_out_of_atomic(self) -> set[int]:
        """Where an AArch64 exclusive sequence that starts here ends. A stop inside fails it."""
        exclusive, load, store = 0x3FC00000, 0x08400000, 0x08000000
        if self.word(self.pc) & exclusive != load:
            return set()
        ways = set()
        for at in range(self.pc + 4, self.pc + 64, 4):
            code = self.word(at)
            if code & 0xFF000010 == 0x54000000 or code & 0x7E000000 == 0x34000000:  # b.cond, cbz
                ways.add(at + 4 * ((code >> 5 & 0x7FFFF ^ 0x40000) - 0x40000))
            elif code & exclusive == store:
                return ways - {self.pc} | {at + 4}
        return set()

    def step(self) -> Optional[int]:
        """Run one instruction; return the return address if it was a call."""
        pc, sp, link = self.pc, self.sp, self.arch.lr
        # qemu steps one instruction too far across the kernel, so breakpoints do that part.
        if link and self.in_kernel():
            self.run_to(self.regs[link] & ~1)
            return None
        if self.arch is ARCHES["arm64"] and (ways := self.ways_out_of_atomic()):
            self.run_to(*ways)
            return None
        code = self.read(pc, 4)
        thumb = self.arch is ARM and self.raw[-4] & 0x20
        syscall = b"\x00\xdf" if thumb else self.arch.syscall
        if code.startswith(syscall):
            self.run_to(pc + len(syscall))
            return None
        self.resume(b"s")
        if link is None:
            back = self.word(self.sp) if self.sp == sp - 8 else 0
            return back if pc < back <= pc + 15 and self.pc != back else None
        back = self.regs[link] & ~1
        size = 2 if thumb and code[1] < 0xE8 else 4
        return back if back == pc + size and self.pc != back else None

    def mappings(self) -> Iterator[Mapping]:
        for line in Path(f"/proc/{self.qemu.pid}/maps").read_text().splitlines():
            span, mode, offset, _, _, *name = line.split(maxsplit=5)
            start, end = (int(edge, 16) - self.arch.base for edge in span.split("-"))
            if 0 <= start < 1 << 40 and mode[0] == "r":
                path = name[0].removeprefix(str(self.root)) if name else ""
                yield Mapping(start, end, mode[1] == "w", int(offset, 16), path)
