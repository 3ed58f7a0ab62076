# Bash completion for pmrec. Commands, options and events come from pmrec itself.

# _pmrec_names PROGRAM KIND_FILTER: the names that `pmrec list` gives.
_pmrec_names() {
	"$1" list --format json 2>/dev/null | grep "${@:2}" |
		sed -n 's/^ *{"name": "\([[:alnum:]_.:\/-]*\)".*/\1/p'
}

_pmrec() {
	local program=$1 current=$2 previous=$3 command=${COMP_WORDS[1]} words prefix=
	if [[ $COMP_CWORD == 1 || $command == help ]]; then
		words=$("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
	elif [[ $previous == -e || $previous == --encode ]]; then
		words=$(_pmrec_names "$program" -vE '"kind": "(group|metric)"')
		prefix=${current%"${current##*,}"}
	elif [[ $previous == -M ]]; then
		words=$(_pmrec_names "$program" -E '"kind": "(group|metric)"')
		prefix=${current%"${current##*,}"}
	elif [[ $current == -* ]]; then
		words=$("$program" "$command" --help 2>/dev/null |
			sed -n 's/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p')
	else
		return
	fi
	mapfile -t COMPREPLY < <(compgen -P "$prefix" -W "$words" -- "${current#"$prefix"}")
}

complete -o default -F _pmrec pmrec
