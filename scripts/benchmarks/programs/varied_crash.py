"""Crash python3.11 under a stack of C frames that the seed in argv[1] chooses."""
import ctypes
import functools
import json
import os
import random
import re
import sys
from typing import Callable

CHANCE = random.Random(int(sys.argv[1]))
CALLERS: list[Callable[[Callable[..., object]], object]] = [
    lambda inner: list(map(inner, [0])),
    lambda inner: sorted([0], key=lambda _: str(inner())),
    lambda inner: functools.reduce(lambda *_: hash(str(inner())), [0, 0]),
    lambda inner: json.dumps({0}, default=inner),
    lambda inner: re.sub("a", lambda _: str(inner()), "a"),
    lambda inner: any(inner() for _ in [0]),
]
CRASHES: list[Callable[[], object]] = [
    os.abort,
    lambda: ctypes.string_at(0),
    lambda: ctypes.c_int.from_address(8).value,
]


def descend(depth: int) -> object:
    if depth == 0:
        return CHANCE.choice(CRASHES)()
    return CHANCE.choice(CALLERS)(lambda *_: descend(depth - 1))


descend(CHANCE.randrange(3, 10))
