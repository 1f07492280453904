"""Links that corrupt, split, delay and cut packets, and stubs that talk nonsense."""
import random
import re
import signal
import socket
import subprocess
import threading
import time

import pytest

from rig import cairn, firmware, programs, relay, stubs

LOOK = ["continue", "thread apply all bt", "x/600xw &every_byte"]
SAME_STACK = {"PATH": "/usr/bin:/bin"}


def sample():
    return programs.build("stubbed.c")


def essence(output):
    """What does not change from one run of the program to the next."""
    return [line for line in output.splitlines() if line.startswith(("#", "0x"))]


def look_through(to_stub=None, from_stub=None, settings=(), status=0):
    with stubs.gdbserver(sample(), env=SAME_STACK) as stub, \
            relay.Relay(stub.address, to_stub, from_stub) as link:
        return cairn.batch([*settings, f"target remote {link.address}", *LOOK], sample(),
                           status=status)


@pytest.fixture(scope="module")
def clean():
    lines = essence(look_through().stdout)
    assert len(lines) > 150
    return lines


class Spoiler:
    """A filter that applies `spoil` to some of the packets after the first few."""

    def __init__(self, spoil, seed, share=0.25, limit=1000):
        self.spoil, self.random, self.share, self.limit = spoil, random.Random(seed), share, limit
        self.seen = self.spoilt = 0
        self.resting = False

    def __call__(self, data):
        self.seen += data[:1] == b"$"
        if data[:1] != b"$" or self.seen <= 2 or self.spoilt == self.limit:
            return [data]
        self.resting = not self.resting and self.random.random() < self.share
        self.spoilt += self.resting
        return self.spoil(data, self.random) if self.resting else [data]


def flip_a_bit(data, chance):
    at = chance.randrange(1, len(data) - 3) if len(data) > 4 else len(data) - 1
    flipped = next(byte for byte in (data[at] ^ 1, data[at] ^ 4, data[at] ^ 64)
                   if byte not in b"$#+-\x03")
    return [data[:at] + bytes([flipped]) + data[at + 1:]]


def split(data, chance):
    for start in range(0, len(data), step := max(1, len(data) // chance.randrange(2, 6))):
        yield data[start:start + step]
        time.sleep(0.001)


@pytest.mark.parametrize("seed", range(3))
def test_corruption_both_ways_with_acknowledgements(clean, seed):
    requests, replies = Spoiler(flip_a_bit, seed), Spoiler(flip_a_bit, seed + 100)
    done = look_through(requests, replies, ["set remote noack-packet off"])
    assert essence(done.stdout) == clean and requests.spoilt and replies.spoilt


@pytest.mark.parametrize("seed", range(3))
def test_corrupt_replies_without_acknowledgements(clean, seed):
    replies = Spoiler(flip_a_bit, seed, share=0.15)
    assert essence(look_through(None, replies).stdout) == clean and replies.spoilt


def test_split_packets(clean):
    assert essence(look_through(Spoiler(split, 1, 1), Spoiler(split, 2, 1)).stdout) == clean


@pytest.mark.parametrize("acknowledged", [False, True])
@pytest.mark.parametrize("spoil", [
    lambda data, _: [], lambda data, _: [data[:len(data) // 2]],
    lambda data, _: time.sleep(2) or [data]], ids=["dropped", "cut", "late"])
def test_one_missing_reply_is_asked_for_again(clean, spoil, acknowledged):
    replies = Spoiler(spoil, 1, share=1, limit=1)
    replies.seen = -3  # so that it falls among several in flight
    settings = ["set remotetimeout 3", *["set remote noack-packet off"] * acknowledged]
    assert essence(look_through(None, replies, settings).stdout) == clean and replies.spoilt


def test_damaged_stop_reply_is_asked_for_again(clean):
    stops = []

    def spoil_the_stop(data):
        stops.extend([data] if data.startswith(b"$T0b") else [])
        return [data[:-2] + b"zz" if stops == [data] else data]

    assert essence(look_through(None, spoil_the_stop).stdout) == clean and len(stops) == 2


def test_silent_stub_gives_one_error_and_reconnecting_works():
    dead = threading.Event()

    def die_at_read(data):
        if data.startswith(b"$m2000"):
            dead.set()
        return [] if dead.is_set() else [data]

    with stubs.qemu_system(firmware.MACHINE, firmware.build()) as stub, \
            relay.Relay(stub.address, die_at_read) as link:
        done = cairn.batch(["set remotetimeout 2", f"target remote {link.address}",
                            "x/x 0x20000000", "x/x 0x20000100", "set remotetimeout 60",
                            f"target remote {stub.address}", "bt"], firmware.build(), status=1)
    assert done.stderr.count("did not answer within the time-out of 2 s") == 1
    assert re.search(r"^#0 .*reset \(", done.stdout, re.M)


def test_link_cut_while_running():
    def cut(data):
        if data.startswith(b"$T0b"):
            raise ConnectionError
        return [data]

    assert "Remote connection closed" in look_through(None, cut, status=1).stderr


@pytest.mark.parametrize("stall_at, command", [
    (b"$qSupported", "echo"), (b"$m2000", "x/x 0x20000000"), (b"$qRcmd", "monitor help"),
    (b"$vCont;c", "continue")])
def test_ctrl_c_returns_from_a_stalled_link(stall_at, command):
    stalled = threading.Event()

    def stall(data):
        if data.startswith(stall_at):
            stalled.set()
        return [] if stalled.is_set() else [data]

    with stubs.qemu_system(firmware.MACHINE, firmware.build()) as stub, \
            relay.Relay(stub.address, stall) as link, \
            stubs.Tethered([cairn.CAIRN, "-nx", "-q", firmware.build()], stdin=subprocess.PIPE,
                           stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        process.stdin.write(f"set remotetimeout 0\ntarget remote {link.address}\n{command}\n"
                            "echo back\\n\nset remotetimeout 1\n")
        process.stdin.close()
        assert stalled.wait(60)
        while process.poll() is None:  # the first only asks a running program to stop
            process.send_signal(signal.SIGINT)
            try:
                process.wait(3)
            except subprocess.TimeoutExpired:
                pass
        assert "back" in process.stdout.read()


@pytest.mark.parametrize("banner, message", [
    (b"", "did not answer"), (b"SSH-2.0-Server\r\n", "does not speak the remote protocol"),
    (b"$" + b"x" * 5_000_000, "not the remote protocol")], ids=["mute", "ssh", "flood"])
def test_other_services_are_told_from_stubs(banner, message):
    def serve(connection):
        connection.sendall(banner)
        while connection.recv(4096):
            pass

    with relay.Scripted(serve) as server:
        done = cairn.batch(["set remotetimeout 2", f"target remote {server.address}"], status=1)
    assert message in done.stderr


def test_refused_connection():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        done = cairn.batch(["set remotetimeout 1", f"target remote {address}"], status=1)
    assert f"{address}: Connection refused" in done.stderr


def mutate(payload, chance):
    at = chance.randrange(len(payload) + 1)
    return chance.choice([
        payload[:at], payload[at:], b"", b"E01", b"OK", payload * 2,
        payload[:at] + b"f" * chance.choice([1, 17, 300]) + payload[at:],
        re.sub(rb"\d+", lambda _: chance.choice([b"0", b"1", b"9" * 20]), payload, count=5),
        payload[:at] + bytes(chance.choices(b"0fx;:,.-<>p\0\xff", k=4)) + payload[at + 4:]])


@pytest.mark.parametrize("seed", range(12))
def test_well_framed_nonsense_never_crashes(seed):
    def nonsense(data, chance):
        return [relay.frame(mutate(data[1:-3], chance))]

    look_through(None, Spoiler(nonsense, seed, share=0.1), ["set remotetimeout 1"], status=None)
