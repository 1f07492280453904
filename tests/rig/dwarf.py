"""Build one program with each shape of DWARF, and ask tests/tools/dwarf about it."""
import re
import shutil
import subprocess

from rig import programs, workspace

SOURCES = [programs.SOURCES / name for name in ("dwarf_main.c", "dwarf_other.c")]


def build(command, after=""):
    """`command` is a compiler and its flags; `after` is a shell command run beside `program`."""
    def make(folder):
        if after:
            shutil.copytree(build(command).parent, folder, dirs_exist_ok=True)
            subprocess.run(after, shell=True, cwd=folder, check=True)
        else:
            subprocess.run([*command.split(), *SOURCES, "-o", "program"], cwd=folder, check=True)

    return workspace.once(("dwarf", command, after), make) / "program"


def ask(program, questions, warnings=""):
    """For each question, its lines split at tabs."""
    done = subprocess.run([workspace.BUILD / "obj/tests/tools/dwarf/run", program], text=True,
                          input="".join(f"{question}\n" for question in questions),
                          capture_output=True)
    assert done.returncode == 0 and re.fullmatch(warnings, done.stderr), done.stderr
    answers = [[]]
    for line in done.stdout.splitlines():
        if line:
            answers[-1].append(tuple(line.split("\t")))
        else:
            answers.append([])
    assert len(answers) == len(questions) + 1
    return answers[:-1]


def text_range(program):
    sections = subprocess.run(["readelf", "-SW", program], capture_output=True, text=True).stdout
    found = re.search(r" \.text +\w+ +(\w+) \w+ (\w+)", sections)
    start, size = (int(number, 16) for number in found.groups())
    return range(start, start + size)
