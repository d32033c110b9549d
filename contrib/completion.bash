# Bash completion for rec, rep and recstat. The flags come from --help, so the two cannot drift apart.

# Completes the last item of a list. Bash itself splits words at colons.
_recrep_offer() {
	local line=${COMP_LINE:0:COMP_POINT}
	local item=${line##*[ ,=]}
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$item")
	if ((${#item} > ${#2})); then
		COMPREPLY=("${COMPREPLY[@]#"${item%"$2"}"}")
	else
		COMPREPLY=("${COMPREPLY[@]/#/${2%"$item"}}")
	fi
}

# True if only flags come before the word being completed. $1 lists those that take a value.
_recrep_is_at_command() {
	local words i
	read -ra words <<<"${COMP_LINE:0:COMP_POINT}_"
	for ((i = 1; i < ${#words[@]} - 1; i++)); do
		[[ ${words[i]} == -* ]] || return 1
		grep -qxe "${words[i]}" <<<"$1" && ((i++))
	done
	((i < ${#words[@]}))
}

_recrep() {
	local program=$1 word=$2 flag=${COMP_LINE:0:COMP_POINT} help valued
	[[ ${flag##* } == --*=* ]] && flag=${flag%=*} || flag=${flag% *}
	case ${program##*/}:${flag##* } in
	rec*:-e | rec*:--event)
		_recrep_offer "$("${program%stat}" --list | awk '!/\[metric/ { print $1 }')" "$word" ;;
	rec*:-M | rec*:--metrics)
		_recrep_offer "$("${program%stat}" --list metric | awk '/\[metric/ { print $1 }')" "$word" ;;
	rec*:--split) _recrep_offer "cpu thread none" "$word" ;;
	rec*:--read) _recrep_offer "auto syscall user" "$word" ;;
	rep:--format | recstat:--format) _recrep_offer "table csv json markdown" "$word" ;;
	*)
		help=$("$program" --help | grep -oP '^ {2,6}\K-\S+( \S+)*')
		valued=$(grep -oP -- '-[-\w]+(?=(, --[-\w]+)? [A-Z])' <<<"$help")
		if [[ $word == -* ]]; then
			_recrep_offer "$(grep -oE -- '--[a-z][a-z-]+' <<<"$help" | sort -u)" "$word"
		elif [[ ${program##*/} == rec* && $word != */* ]] && _recrep_is_at_command "$valued"; then
			mapfile -t COMPREPLY < <(compgen -c -- "$word")
		fi ;;
	esac
}

complete -o default -F _recrep rec rep recstat
