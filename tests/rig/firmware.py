"""Cortex-M firmware, and a model of a debug probe to load it into."""
import subprocess

from rig import programs, relay, workspace

FOLDER = programs.SOURCES / "firmware"
MACHINE = "mps2-an386"


def build(flags="-g -O1", name="faults"):
    def make(folder):
        subprocess.run(["arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mfloat-abi=hard", "-nostdlib",
                        "-ffreestanding", *flags.split(), "-T", "board.ld", f"{name}.c",
                        "-o", folder / name], cwd=FOLDER, check=True)

    return workspace.once(("firmware", flags, name), make) / name


def flat_image(program):
    """The bytes that belong in flash, from address 0."""
    path = program.with_suffix(".bin")
    subprocess.run(["arm-none-eabi-objcopy", "-O", "binary", program, path], check=True)
    return path.read_bytes()


class Probe(relay.Server):
    """A halted Cortex-M behind a stub that behaves as OpenOCD's manual says.

    Its map calls all but flash RAM, failed reads give zeros, flash takes only erased bytes,
    breakpoints in RAM show, and empty output packets and notifications keep the link alive.
    """

    FLASH, BLOCK, RAM = 0x10000, 0x400, 0x20000000
    NAMES = [f"r{n}" for n in range(13)] + ["sp", "lr", "pc", "xPSR", "msp", "psp"]

    def __init__(self, erased=b"\xff"):
        self.erased = erased
        self.flash = bytearray(b"\x5a" * self.FLASH)
        self.ram = bytearray(0x10000)
        self.registers = dict.fromkeys(self.NAMES, 0) | {"sp": self.RAM + 0xff00, "xPSR": 1 << 24}
        self.pending, self.reads, self.requests, self.hidden = [], [], [], {}
        self.documents = {
            b"features": "<target><architecture>arm</architecture>"
            '<feature name="org.gnu.gdb.arm.m-profile">'
            + "".join(f'<reg name="{name}" bitsize="32"/>' for name in self.NAMES)
            + "</feature></target>",
            b"memory-map": f'<memory-map><memory type="flash" start="0x0" length="{self.FLASH:#x}">'
            f'<property name="blocksize">{self.BLOCK:#x}</property></memory>'
            f'<memory type="ram" start="{self.FLASH:#x}" length="{2**32 - self.FLASH:#x}"/>'
            "</memory-map>"}
        super().__init__()

    def serve(self, connection):
        acks = True
        for request in relay.packets(connection):
            self.requests.append(request)
            keep_alive = relay.frame(b"O") if request.startswith((b"vFlash", b"qRcmd")) else b""
            keep_alive += b"%oocd_keepalive:00#54" * (request[:1] == b"m")
            connection.sendall(b"+" * acks + keep_alive + relay.frame(self.answer(request)))
            acks &= request != b"QStartNoAckMode"

    def answer(self, request):
        words = request.split(b":")
        if words[0] == b"qSupported":
            return b"PacketSize=200;qXfer:memory-map:read+;qXfer:features:read+;QStartNoAckMode+"
        if words[0] == b"qXfer":
            start, size = relay.numbers(words[4])
            document = self.documents[words[1]].encode()
            return (b"m" if start + size < len(document) else b"l") + document[start:start + size]
        if words[0].startswith(b"vFlash"):
            return self.program(words[0], request.partition(b":")[2])
        if request.startswith(b"qRcmd,"):
            return (b"did " + bytes.fromhex(request[6:].decode()) + b"\r\n").hex().encode()
        if request[:1] in b"gPmX":
            return self.access(request[:1], request[1:])
        if request[:2] in (b"Z0", b"z0"):
            return self.patch(request[:1] == b"Z", relay.numbers(request[3:])[0] - self.RAM)
        if request in (b"?", b"c"):
            return b"S02"
        return b"OK" if request[:1] in b"DZz" or request == b"QStartNoAckMode" else b""

    def patch(self, insert, at):
        if insert:
            self.hidden[at], self.ram[at:at + 2] = self.ram[at:at + 2], b"\x11\xbe"
        else:
            self.ram[at:at + 2] = self.hidden.pop(at)
        return b"OK"

    def access(self, kind, rest):
        if kind == b"g":
            values = list(self.registers.values())[:17]
            return b"".join(value.to_bytes(4, "little") for value in values).hex().encode()
        if kind == b"P":
            number, value = rest.decode().split("=")
            self.registers[self.NAMES[int(number, 16)]] = int.from_bytes(
                bytes.fromhex(value), "little")
            return b"OK"
        header, _, data = rest.partition(b":")
        address, size = relay.numbers(header)
        memory, at = (self.flash, address) if address < self.FLASH else \
            (self.ram, address - self.RAM)
        inside = 0 <= at <= len(memory) - size
        if kind == b"m":
            self.reads.append((address, size))
            return (memory[at:at + size] if inside else bytes(size)).hex().encode()
        if memory is self.flash or not inside:
            return b"E0E"
        memory[at:at + size] = relay.unescape(data)
        return b"OK"

    def program(self, verb, rest):
        if verb == b"vFlashErase":
            start, size = relay.numbers(rest)
            if start % self.BLOCK or size % self.BLOCK:
                return b"E16"
            self.flash[start:start + size] = self.erased * size
        elif verb == b"vFlashWrite":
            address, _, data = rest.partition(b":")
            self.pending.append((int(address, 16), relay.unescape(data)))
        else:
            for address, data in self.pending:
                for at, byte in enumerate(data, address):
                    old = self.flash[at]
                    self.flash[at] = old & byte if self.erased[0] else old | byte
            self.pending = []
        return b"OK"
