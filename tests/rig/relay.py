"""Loopback servers that stand in for a stub, or stand between cairn and a real one."""
import contextlib
import os
import re
import select
import socket
import threading
import tty

PACKET = re.compile(rb"\$([^$#]*)#..", re.S)


def frame(payload):
    return b"$%s#%02x" % (payload, sum(payload) & 255)


def unescape(data):
    return re.sub(rb"}(.)", lambda match: bytes([match[1][0] ^ 0x20]), data, flags=re.S)


def numbers(text):
    return [int(number, 16) for number in text.split(b",")]


def packets(connection):
    """The payloads that arrive, until the connection ends."""
    pending = b""
    while data := connection.recv(65536):
        pending += data
        while match := PACKET.search(pending):
            pending = pending[match.end():]
            yield match[1]


def connect(address):
    if address.startswith("/"):
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(address)
        return connection
    connection = socket.create_connection(("127.0.0.1", int(address.split(":")[1])))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


class Server:
    """Calls `serve` for one connection after another."""

    def __init__(self):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.thread = threading.Thread(target=self.accept, daemon=True)
        self.thread.start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self.listener.accept()
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                with connection, contextlib.suppress(ConnectionError):
                    self.serve(connection)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.thread.join(60)
        self.listener.close()


class Scripted(Server):
    """Runs a function on each connection."""

    def __init__(self, serve):
        self.serve = serve
        super().__init__()


class Relay(Server):
    """Passes traffic on through two filters.

    Each takes one packet, or the bytes between two, and gives the pieces to send in its place.
    """

    def __init__(self, stub_address, to_stub=None, from_stub=None):
        self.stub_address = stub_address
        self.filters = [to_stub or (lambda data: [data]), from_stub or (lambda data: [data])]
        self.requests = []
        super().__init__()

    def serve(self, connection):
        self.debugger_side = connection
        with connect(self.stub_address) as stub:
            ends, pending = [connection, stub], [b"", b""]
            while True:
                for end in select.select(ends, [], [])[0]:
                    side, data = ends.index(end), end.recv(65536)
                    if not data:
                        return
                    pending[side] += data
                    while match := re.match(rb"[^$]+|\$[^#]*#..", pending[side], re.S):
                        pending[side] = pending[side][match.end():]
                        if not side and match[0][:1] == b"$":
                            self.requests.append(match[0][1:-3])
                        for piece in self.filters[side](match[0]):
                            ends[1 - side].sendall(piece)


def hiding(*prefixes):
    """A filter for requests that makes a stub seem not to know those with these prefixes."""
    return lambda data: [frame(b"vUnknown") if data[1:].startswith(prefixes) else data]


def replacing(*pairs):
    """A filter that replaces text within packets."""
    def rewrite(data):
        if data[:1] != b"$":
            return [data]
        payload = data[1:-3]
        for old, new in pairs:
            payload = payload.replace(old, new)
        return [frame(payload)]

    return rewrite


@contextlib.contextmanager
def serial_line(stub_address):
    """A pseudo-terminal wired to a stub; gives its path and a descriptor of it."""
    master, slave = os.openpty()
    tty.setraw(slave)
    stub = connect(stub_address)

    def carry():
        with contextlib.suppress(OSError):
            while True:
                if master in select.select([master, stub], [], [])[0]:
                    stub.sendall(os.read(master, 4096))
                elif not os.write(master, stub.recv(4096)):
                    return

    thread = threading.Thread(target=carry, daemon=True)
    thread.start()
    try:
        yield os.ttyname(slave), slave
    finally:
        with contextlib.suppress(OSError):
            stub.shutdown(socket.SHUT_RDWR)
        thread.join(60)
        stub.close()
        os.close(master)
        os.close(slave)
