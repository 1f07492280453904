"""Small, strict clients for GDB/MI and DAP. Anything that is not the protocol fails the test."""
import json
import re
import subprocess

from rig.cairn import CAIRN

STRING = re.compile(r'"((?:[^"\\]|\\.)*)"')
NAME = re.compile(r"([A-Za-z_][\w-]*)=")


def parse_value(line, at):
    """Lists of named results lose their names, and so become lists of values."""
    if string := STRING.match(line, at):
        raw = string[1].encode().decode("unicode_escape").encode("latin-1")
        return raw.decode(errors="backslashreplace"), string.end()
    opening, closing = line[at], {"{": "}", "[": "]"}[line[at]]
    items, at = [], at + 1
    while line[at] != closing:
        if items:
            assert line[at] == ",", line
            at += 1
        name = NAME.match(line, at)
        value, at = parse_value(line, name.end() if name else at)
        items.append((name and name[1], value))
    if opening == "{" and all(name for name, _ in items):
        return dict(items), at + 1
    return [value for _, value in items], at + 1


def parse_record(line):
    """A dictionary of its results, with "token" and "kind", such as "^done" or "~"."""
    if line[0] in "~@&":
        text, end = parse_value(line, 1)
        assert end == len(line), line
        return {"kind": line[0], "text": text}
    token, kind, rest = re.fullmatch(r"(\d*)([*+=^][a-z-]+)(?:,(.*))?", line).groups()
    results, end = parse_value(f"{{{rest or ''}}}", 0)
    assert end == len(rest or "") + 2, line
    named = results if isinstance(results, dict) else {"values": results}
    return {**named, "token": token, "kind": kind}


class Client:
    """Ends the debugger on leaving the `with` block, and checks that it ended well."""

    def __init__(self, command, **options):
        self.process = subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, **options)
        self.input, self.output = self.process.stdin, self.process.stdout
        self.number = 0
        self.seen = []  # everything so far
        self.unclaimed = []

    def write(self, data):
        self.input.write(data)
        self.input.flush()

    def claim(self, wanted):
        """The oldest message that `wanted` accepts and that was not claimed before."""
        for index, message in enumerate(self.unclaimed):
            if wanted(message):
                return self.unclaimed.pop(index)
        while True:
            message = self.read()
            self.seen.append(message)
            if wanted(message):
                return message
            self.unclaimed.append(message)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            print(*self.seen[-30:], sep="\n")
            self.process.terminate()
        self.process.communicate(timeout=120)
        assert failure or self.process.returncode == 0


class MI(Client):
    def __init__(self, *arguments, version="mi3", debugger=CAIRN, **options):
        super().__init__([debugger, "-nx", "-q", f"--interpreter={version}", *arguments], **options)

    def read(self):
        while (line := self.output.readline().decode()).rstrip("\r\n") == "(gdb) ":
            continue
        assert line.endswith("\n"), "the debugger has ended"
        return parse_record(line.rstrip("\r\n"))

    def send(self, command):
        self.number += 1
        self.write(f"{self.number}{command}\n".encode())
        return self.claim(lambda it: it["kind"][0] == "^" and it["token"] == str(self.number))

    def __call__(self, command, kind="^done"):
        result = self.send(command)
        assert result["kind"] == kind, result
        return result

    def error(self, command):
        return self(command, "^error")["msg"]

    def wait(self, kind):
        return self.claim(lambda it: it["kind"] == kind)

    def move(self, command):
        self(command, "^running")
        self.wait("*running")
        return self.wait("*stopped")

    def value(self, expression, context=""):
        return self(f'-data-evaluate-expression {context} "{expression}"')["value"]

    def stream(self, kind):
        return "".join(it["text"] for it in self.seen if it["kind"] == kind)


def framed(body):
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


class DAP(Client):
    def __init__(self, *arguments, debugger=CAIRN, client=None, **options):
        super().__init__([debugger, "-nx", "--interpreter=dap", *arguments], **options)
        self.capabilities = self("initialize", adapterID="test", **client or {})
        self.wait("initialized")

    def read(self):
        header = self.output.readline() + self.output.readline()
        assert header, "the debugger has ended"
        length = re.fullmatch(rb"Content-Length: (\d+)\r\n\r\n", header)[1]
        message = json.loads(self.output.read(int(length)).decode())
        assert message["seq"] == len(self.seen) + 1
        return message

    def response(self, number):
        return self.claim(lambda it: it.get("request_seq") == number)

    def send(self, command, **arguments):
        self.number += 1
        self.write(framed(json.dumps({"seq": self.number, "type": "request", "command": command,
                                      "arguments": arguments}).encode()))
        return self.response(self.number)

    def __call__(self, command, **arguments):
        response = self.send(command, **arguments)
        assert response["success"] and response["command"] == command, response
        return response.get("body")

    def error(self, command, **arguments):
        response = self.send(command, **arguments)
        assert not response["success"], response
        return response["message"]

    def wait(self, event):
        return self.claim(lambda it: it.get("event") == event).get("body")

    def move(self, command, **arguments):
        self(command, **{"threadId": 1, **arguments})
        return self.wait("stopped")

    def frames(self, thread=1, **arguments):
        return self("stackTrace", threadId=thread, **arguments)["stackFrames"]

    def variables(self, parent, **arguments):
        found = self("variables", variablesReference=parent["variablesReference"], **arguments)
        return {variable["name"]: variable for variable in found["variables"]}

    def scope(self, level=0, name="Locals"):
        scopes = self("scopes", frameId=self.frames()[level]["id"])["scopes"]
        return next(scope for scope in scopes if scope["name"] == name)

    def value(self, expression, context="watch", level=0):
        return self("evaluate", expression=expression, context=context,
                    frameId=self.frames()[level]["id"])["result"]

    def stream(self, category):
        return "".join(it["body"]["output"] for it in self.seen
                       if it.get("event") == "output" and it["body"]["category"] == category)
