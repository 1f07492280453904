from .mi import leave_core

MUTATIONS = 300
# One that starts with "#" is run as a command file, and the others as if typed.
SCRIPTS = [
    """bt full -2
bt -unique
up 1
info frame
frame function _start
thread apply all -q -c frame apply 2 -s info locals
info threads 1-2
thread name one
info registers rip eflags""",
    """x/4xg $sp
x/3i $pc
x/2s *(char **)$sp
disassemble /rs $pc,+12
list 3,9
list -
search return
reverse-search in.
find /b/3 $sp, +999, 0, "a"
info auxv
info line *$pc
info symbol $pc
info proc mappings
info functions ^_""",
    """break freestanding.c:9 if 1 > 2
commands
silent
end
dprintf _start,"%d\\n",1
watch -l *(int *)$sp
condition 1 $pc
disable 1-2
info breakpoints
display/i $pc
handle SIGUSR1 nostop
delete""",
    """set unwind methods code,scan
with backtrace limit 1 -- bt
show print
help info frame
apropos stack
complete info re
define hook-backtrace
bt 1
end
alias short = bt 1
short""",
    """# a file\r
define twice\r
  if $argc > 1\r
    eval "print %d", $arg0\r
  else\r
    echo \\101\\t$arg0\\n\r
  end\r
end\r
document twice\r
Help.\r
end\r
set $i = 0\r
while $i++ < 3\r
  twice (1 + 2) \\\r
    "a b"\r
  loop_continue\r
end\r
show user""",
]


def seeds(fixtures):
    leave_core(fixtures)
    return [script.encode() for script in SCRIPTS]
