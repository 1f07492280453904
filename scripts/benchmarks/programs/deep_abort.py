# Run with Debian's python3.11 (debug info: python3.11-dbg): aborts about 60 C frames deep.
import os


def descend(depth: int) -> object:
    if depth == 0:
        os.abort()
    return list(map(descend, [depth - 1]))


descend(7)
