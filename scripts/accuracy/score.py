"""Judge a debugger's backtraces against the recorded stacks."""
import json
import os
from typing import NamedTuple, Optional

from accuracy.debuggers import DEBUGGERS, Answer, Question
from accuracy.record import STARTUP_FRAMES, corpus_folder
from debian_root import RigError


class Verdict(NamedTuple):
    exact: bool = False
    trusted: bool = False
    misleading: bool = False


class Score(NamedTuple):
    stops: int
    shares: dict[str, float]  # in percent, for each field of a verdict
    misses: list[str]  # the misleading ones first


def judge(truth: list[int], answer: Answer) -> Verdict:
    frames, needed = answer.frames, len(truth) - STARTUP_FRAMES
    right = 0
    while right < min(len(truth), len(frames)) and frames[right].pc | 1 == truth[right] | 1:
        right += 1
    if right < len(frames):
        return Verdict(misleading=not frames[right].marked)
    if right < needed:
        return Verdict(misleading=answer.complete)
    return Verdict(exact=True, trusted=not any(frame.marked for frame in frames[:needed]))


def describe(core: str, truth: list[int], answer: Answer) -> str:
    got = " ".join(f"{pc:x}{'?' * marked}" for pc, marked in answer.frames)
    return f"{core}\n  true {' '.join(f'{pc:x}' for pc in truth)}\n  got  {got}"


def score(name: str, debugger: str, executable: Optional[str] = None) -> Score:
    corpus = corpus_folder(name)
    recorded = json.loads((corpus / "truth.json").read_text())
    root = str(corpus / "sysroot")
    stacks = {str(corpus / core): truth for core, truth in recorded["stacks"].items()}
    os.environ.pop("DEBUGINFOD_URLS", None)
    answers = list(DEBUGGERS[debugger](
        Question(executable, root, root + recorded["program"], list(stacks))))
    answered = sum(bool(answer.frames) for answer in answers)
    if len(answers) != len(stacks) or not answered:
        raise RigError(f"{debugger} answered for {answered} of {len(stacks)} cores of {name}")
    verdicts = list(map(judge, stacks.values(), answers))
    misses = sorted((not verdict.misleading, verdict.exact, describe(*stop, answer))
                    for stop, answer, verdict in zip(stacks.items(), answers, verdicts)
                    if not verdict.trusted)
    shares = {field: round(100 * sum(column) / len(stacks), 2)
              for field, column in zip(Verdict._fields, zip(*verdicts))}
    return Score(len(stacks), shares, [miss[-1] for miss in misses])
