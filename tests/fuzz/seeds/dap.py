import json

from rig.editors import framed

from .mi import leave_core

MUTATIONS = 300
SESSIONS = [
    [("stackTrace", {"threadId": 1, "levels": 1}), ("scopes", {"frameId": 1}),
     ("variables", {"variablesReference": 2}), ("variables", {"variablesReference": 3, "count": 2}),
     ("setVariable", {"variablesReference": 3, "name": "rax", "value": "1"})],
    [("evaluate", {"expression": "*(long (*)[2][3])$sp", "format": {"hex": True}}),
     ("variables", {"variablesReference": 1, "start": 1, "filter": "indexed"}),
     ("dataBreakpointInfo", {"variablesReference": 2, "name": "[1]"}),
     ("setDataBreakpoints", {"breakpoints": [{"dataId": "1 0 1 *(int *)$sp"}]})],
    [("setBreakpoints", {"source": {"path": "freestanding.c"}, "breakpoints": [
        {"line": 9, "logMessage": "a {1} \\{%", "hitCondition": ">= 2", "condition": "1"}]}),
     ("setFunctionBreakpoints", {"breakpoints": [{"name": "_start"}]}),
     ("setExceptionBreakpoints", {"filters": ["throw"]})],
    [("disassemble", {"memoryReference": "$pc", "instructionOffset": -3, "instructionCount": 6}),
     ("readMemory", {"memoryReference": "$sp", "offset": -4, "count": 7}),
     ("writeMemory", {"memoryReference": "$sp", "data": "AAEC/w=="}), ("modules", {})],
]


def seeds(fixtures):
    leave_core(fixtures)
    for session in SESSIONS:
        messages = [json.dumps({"type": "request", "command": command, "arguments": given}).encode()
                    for command, given in session]
        yield b"\n".join(messages)
    yield b"Other: field\r\n".join(map(framed, messages))
