"""Rewriting the parts of docs/benchmarks.md that lie between its markers."""
import re
from pathlib import Path

BLOCK = re.compile(r"<!-- bench (\w+) -->\n(.*?)\n<!-- end -->", re.S)
LAST_SECTION = "## Accuracy\n"


def block(name: str, text: str) -> str:
    return f"<!-- bench {name} -->\n{text}\n<!-- end -->"


def missing(topic: str) -> str:
    return f"`scripts/bench {topic}` has not been completed on this machine."


def update(page: Path, machine: str, topic: str, tables: list[str], complete: bool) -> None:
    """The page names one machine, so the figures of any other are dropped."""
    text = page.read_text()
    blocks = dict(BLOCK.findall(text))
    if topic not in blocks:
        text = text.replace(LAST_SECTION, f"{block(topic, '')}\n\n{LAST_SECTION}", 1)
    if blocks["machine"] != machine:
        blocks = {name: missing(name) for name in blocks} | {"machine": machine}
    blocks[topic] = "\n\n".join(tables if complete else [*tables, missing(topic)])
    page.write_text(BLOCK.sub(lambda found: block(found[1], blocks[found[1]]), text))
