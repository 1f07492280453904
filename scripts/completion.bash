# Bash completion for cairn.

# Offers the words of $1 that start with the one being typed.
_cairn_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "${COMP_WORDS[COMP_CWORD]#=}")
}

# Offering nothing falls back on file names.
_cairn() {
	local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} options
	[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
	COMPREPLY=()
	case ${previous/#--/-} in
	-p | -pid) _cairn_offer "$(cd /proc && echo [0-9]*)" ;;
	-i | -interpreter) _cairn_offer 'mi mi2 mi3 mi4 dap' ;;
	-ex | -iex) _cairn_offer "$("${COMP_WORDS[0]}" -nx -batch -ex complete 2>/dev/null)" ;;
	-sysroot | -cd | -d) compopt +o default -o dirnames 2>/dev/null ;;
	*)
		if [[ $word == -* ]]; then
			# Each form of the command lists its own options.
			case ${COMP_WORDS[1]} in
			triage | symbolize | dump-syms | sample) options=("${COMP_WORDS[1]}" --help) ;;
			*) options=(--help) ;;
			esac
			_cairn_offer "$("${COMP_WORDS[0]}" "${options[@]}" 2>&1 |
				grep -v '^ *cairn [a-z]' | grep -oE '(^|[ [])--?[a-z][a-z-]*' | tr -d '[ ' | sort -u)"
		elif ((COMP_CWORD == 1)); then
			_cairn_offer 'triage symbolize dump-syms sample'
			compopt -o filenames 2>/dev/null
			mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$word")
		fi
		;;
	esac
}

complete -o default -F _cairn cairn
