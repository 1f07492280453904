# Aborts by other ways through the interpreter than deep_abort.py takes.
import os
import re


class Fatal:
    def __repr__(self) -> str:
        return re.sub("x", lambda match: os.abort(), "x")


print(sorted(f"{[Fatal()]}" for _ in range(1)))
