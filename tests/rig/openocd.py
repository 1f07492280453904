"""The real OpenOCD, on a model of a Cortex-M's JTAG debug port whose core is QEMU's."""
import contextlib
import select

from rig import firmware, relay, stubs

DHCSR, DCRSR, DCRDR, DEMCR = range(0xe000edf0, 0xe000ee00, 4)
DFSR, FP_CTRL = 0xe000ed30, 0xe0002000
COMPARATORS = range(FP_CTRL + 8, FP_CTRL + 32, 4)
C_HALT, C_STEP, S_REGRDY, S_HALT = 2, 4, 1 << 16, 1 << 17
BKPT, MRS_R0_PSP = 0xbe11, 0x8009f3ef
PC, XPSR, PSP = 15, 16, 18
QEMU_XPSR = 25


class Core:
    """The memory that a debug port sees, debug registers included."""

    def __init__(self, connection):
        self.connection, self.replies = connection, relay.packets(connection)
        self.running, self.patched, self.traps = False, set(), set()
        self.debug = dict.fromkeys([DHCSR, DCRSR, DCRDR, DEMCR, DFSR, *COMPARATORS], 0)
        self.ask("qXfer:features:read:target.xml:0,10")  # makes QEMU serve single registers

    def ask(self, request):
        self.connection.sendall(relay.frame(request.encode()))
        return next(self.replies).decode()

    def register(self, number, value=None):
        number = QEMU_XPSR if number == XPSR else number
        if value is not None:
            return self.ask(f"P{number:x}={value.to_bytes(4, 'little').hex()}")
        return int.from_bytes(bytes.fromhex(self.ask(f"p{number:x}")), "little")

    def process_stack(self):
        """QEMU shows it only to the program."""
        saved = {number: self.register(number) for number in (0, PC, XPSR)}
        original = self.read(0x2000f000, 4)
        self.write(0x2000f000, 4, MRS_R0_PSP)
        self.register(PC, 0x2000f000)
        self.register(XPSR, saved[XPSR] & ~0x0600fc00)
        self.ask("s")
        value = self.register(0)
        self.write(0x2000f000, 4, original)
        for number, old in saved.items():
            self.register(number, old)
        return value

    def note_stop(self, reason):
        next(self.replies)
        self.running = False
        self.debug[DFSR] |= reason
        for address in self.traps:
            self.ask(f"z1,{address:x},2")

    def control(self, value):
        released = self.debug[DHCSR] & ~value & C_HALT
        self.debug[DHCSR] = value & 0xf
        if value & C_HALT and self.running:
            self.connection.sendall(b"\3")
            self.note_stop(1)
        elif released and value & C_STEP:
            self.ask("s")
            self.debug[DFSR] |= 1
            self.debug[DHCSR] |= C_HALT
        elif released:
            self.traps = self.patched | {(word & 0x1ffffffc) + (word >> 31) * 2
                                         for word in map(self.debug.get, COMPARATORS) if word & 1}
            for address in self.traps:
                self.ask(f"Z1,{address:x},2")
            self.connection.sendall(relay.frame(b"c"))
            self.connection.recv(1)
            self.running = True

    def read(self, address, size):
        """None for a bus error."""
        if address == DHCSR:
            if self.running and select.select([self.connection], [], [], 0)[0]:
                self.note_stop(2)
            return self.debug[DHCSR] | S_REGRDY | (0 if self.running else S_HALT | C_HALT)
        if address in self.debug or address >> 16 == 0xe000 and address < 0xe000e000:
            return len(COMPARATORS) << 4 | 1 if address == FP_CTRL else self.debug.get(address, 0)
        reply = "E" if self.running else self.ask(f"m{address:x},{size}")
        return None if reply[0] == "E" else int.from_bytes(bytes.fromhex(reply), "little")

    def write(self, address, size, value):
        if address == DHCSR:
            self.control(value)
        elif address == DCRSR and value >> 16 and value & 0x7f <= XPSR:
            self.register(value & 0x7f, self.debug[DCRDR])
        elif address == DCRSR and not value >> 16:
            self.debug[DCRDR] = self.register(value) if value <= XPSR else \
                self.process_stack() if value == PSP else 0
        elif address in self.debug:
            self.debug[address] = self.debug[DFSR] & ~value if address == DFSR else value
        elif address >> 28 != 0xe:
            self.patched -= {address}
            self.patched |= {address} if (size, value) == (2, BKPT) else set()
            self.ask(f"M{address:x},{size}:{value.to_bytes(size, 'little').hex()}")


class DebugPort(relay.Server):
    """ADIv5's JTAG-DP and one MEM-AP, behind OpenOCD's remote_bitbang protocol."""

    IDCODE = 0x4ba00477
    # Each state's successors, for TMS low and high.
    STATES = {"reset": ("idle", "reset"), "idle": ("idle", "select D"),
              "select D": ("capture D", "select I"), "select I": ("capture I", "reset"),
              **{f"{state} {path}": tuple(name.replace("*", path) for name in after)
                 for path in "DI" for state, after in {
                     "capture": ("shift *", "exit1 *"), "shift": ("shift *", "exit1 *"),
                     "exit1": ("pause *", "update *"), "pause": ("pause *", "exit2 *"),
                     "exit2": ("shift *", "update *"), "update": ("idle", "select D")}.items()}}

    def __init__(self, core):
        self.core, self.state, self.instruction = core, "reset", 0xe
        self.bits = self.width = self.result = self.status = self.selected = self.csw = self.tar = 0
        super().__init__()

    def serve(self, connection):
        while data := connection.recv(65536):
            sampled = bytearray()
            for letter in data:
                if letter == ord("R"):
                    sampled.append(ord("0") + (self.bits & 1))
                elif ord("4") <= letter <= ord("7"):
                    self.clock(letter >> 1 & 1, letter & 1)
            connection.sendall(sampled)

    def clock(self, tms, tdi):
        if self.state.startswith("shift"):
            self.bits = self.bits >> 1 | tdi << self.width - 1
        self.state = self.STATES[self.state][tms]
        if self.state == "capture I":
            self.bits, self.width = 1, 4
        elif self.state == "capture D":
            self.bits, self.width = {0xe: (self.IDCODE, 32), 0xf: (0, 1)}.get(
                self.instruction, (self.result << 3 | 2, 35))
        elif self.state in ("update I", "reset"):
            self.instruction = 0xe if self.state == "reset" else self.bits
        elif self.state == "update D" and self.instruction in (0xa, 0xb):
            access = self.access_port if self.instruction == 0xb else self.debug_port
            value = None if self.bits & 1 else self.bits >> 3
            self.result = access((self.bits & 6) << 1, value) or 0

    def debug_port(self, register, value):
        if register == 4 and value is not None:
            self.status = value & 0x50000000 | self.status & 0x20 & ~value
        elif register == 8 and value is not None:
            self.selected = value
        return self.status | (self.status & 0x50000000) << 1 if register == 4 else 0

    def access_port(self, register, value):
        register |= self.selected & 0xff0000f0
        if register == 0 and value is not None:
            self.csw = value & 0x13
        elif register == 4 and value is not None:
            self.tar = value
        elif register >> 4 == 1:
            return self.transfer(self.tar & ~15 | register & 12, 4, value)
        elif register == 0xc:
            address, size = self.tar, 1 << (self.csw & 3)
            self.tar += size * (self.csw >> 4)
            return self.transfer(address, size, value)
        return {0: self.csw | 0x40, 4: self.tar, 0xf8: 0xe00ff003, 0xfc: 0x24770011}.get(register)

    def transfer(self, address, size, value):
        lane = 8 * (address & 3)
        if value is not None:
            return self.core.write(address, size, value >> lane & (1 << 8 * size) - 1)
        found = self.core.read(address, size)
        self.status |= 0x20 * (found is None)
        return (found or 0) << lane


@contextlib.contextmanager
def serve(program, *settings):
    """OpenOCD as a stub for firmware that stands at reset. Its target is called "cpu"."""
    with stubs.qemu_system(firmware.MACHINE, program) as qemu, \
            relay.connect(qemu.address) as connection, DebugPort(Core(connection)) as port:
        commands = [
            "gdb_port pipe", "tcl_port disabled", "telnet_port disabled", "log_output /dev/stderr",
            "adapter driver remote_bitbang", "remote_bitbang host 127.0.0.1",
            f"remote_bitbang port {port.address.split(':')[1]}",
            f"jtag newtap chip tap -irlen 4 -expected-id {port.IDCODE}",
            "dap create port -chain-position chip.tap", "target create cpu cortex_m -dap port",
            "poll_period 10", *settings]
        with stubs.PipedStub(["openocd", *[word for line in commands for word in ("-c", line)]]) \
                as stub:
            yield stub
