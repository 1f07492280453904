"""Run cairn as a user's script would."""
import json
import subprocess

from rig import workspace

CAIRN = workspace.BUILD / "cairn"


def run(*arguments, status=0, timeout=120, **options):
    """Run cairn and check its exit status; None accepts any that cairn itself gives."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([CAIRN, *map(str, arguments)], capture_output=True, text=True,
                          timeout=timeout, **options)
    assert done.returncode in ((0, 1, 2) if status is None else (status,)), \
        f"exit status {done.returncode}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done


def batch(commands, *arguments, **options):
    """Run commands in batch mode; `arguments` are the program, the core and further options."""
    return run("-nx", "-batch", *[word for command in commands for word in ("-ex", command)],
               *arguments, **options)


def batch_json(commands, *arguments, **options):
    """The objects that the commands print under --json."""
    output = batch(commands, "--json", *arguments, **options).stdout
    return [json.loads(line) for line in output.splitlines()]


def functions(trace):
    return [frame["function"] for frame in trace["frames"]]
