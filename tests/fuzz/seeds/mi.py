import shutil

from rig import programs

from . import small_program

MUTATIONS = 300
SCRIPTS = [
    """1-stack-list-frames --thread 1 0 5
-stack-list-arguments --simple-values 0 1
-stack-list-variables --thread 1 --frame 1 1
-thread-info
-list-thread-groups --recurse 1
-file-list-exec-source-files
-symbol-info-functions --include-nondebug --name ^_""",
    """-var-create a * "*(long (*)[2][3])$sp"
-var-list-children 1 a 0 2
-var-list-children 2 a.1
-var-create - @ "(char **)$sp"
-var-set-format a.1.2 hex
-var-assign a.1.2 3
-var-update 1 *
-var-info-path-expression a.1.0
-var-delete -c a.1
-var-delete a""",
    r"""-break-insert -t -f -c "1 > \0602" -i 2 --source freestanding.c --line 9
-dprintf-insert _start "%d\n" 1
-break-condition 1 "2"
-break-commands 2 "bt" "up"
-break-watch -r *(int *)$sp
-break-list
-break-delete 1""",
    """-data-disassemble -s $pc -e "$pc + 9" -- 5
-data-disassemble -f freestanding.c -l 9 -n 2 -- 0
-data-read-memory -o -8 $sp x 2 2 2 .
-data-read-memory-bytes $sp 9
-data-write-memory-bytes $sp 00ff 4
-data-list-register-values x 1 16
-data-list-changed-registers""",
]


def leave_core(fixtures):
    program = small_program("x86_64", "-g -O1")
    shutil.copy(program, fixtures)
    shutil.copy(programs.crash(program), fixtures / "core")


def seeds(fixtures):
    leave_core(fixtures)
    return [script.encode() for script in SCRIPTS]
