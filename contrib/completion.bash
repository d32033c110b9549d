# Bash completion for rec and rep. The flags come from --help, so the two cannot drift apart.

_recrep_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
}

_recrep() {
	local program=$1 word=$2 previous=$3
	[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
	case ${program##*/}:$previous in
	rec:-e | rec:--event)
		_recrep_offer "$("$program" --list | awk '!/\[metric/ { print $1 }')" "$word" ;;
	rec:-M | rec:--metrics)
		_recrep_offer "$("$program" --list metric | awk '/\[metric/ { print $1 }')" "$word" ;;
	rec:--split) _recrep_offer "cpu,thread cpu thread none" "$word" ;;
	rec:--read) _recrep_offer "auto syscall user" "$word" ;;
	rep:--format) _recrep_offer "table csv json" "$word" ;;
	*)
		if [[ $word == -* ]]; then
			_recrep_offer "$("$program" --help | sed /^Examples/q | grep -oE -- '--[a-z][a-z-]+' | sort -u)" "$word"
		elif [[ ${program##*/} == rec && $previous != -o && $word != */* ]]; then
			mapfile -t COMPREPLY < <(compgen -c -- "$word")
		fi ;;
	esac
}

complete -o default -F _recrep rec rep
