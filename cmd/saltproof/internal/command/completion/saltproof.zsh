#compdef saltproof
# Completion of saltproof for zsh. The program itself says what fits.
_saltproof() {
	local -a lines
	lines=(${(f)"$(${~words[1]} __complete "${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
	compset -P 1 '--*='
	case $lines[1] in
	:files) _files ;;
	:folders) _files -/ ;;
	*)
		lines=(${lines/$'\t'/:})
		_describe saltproof lines
		;;
	esac
}
# From fpath, this file is the function's body. Otherwise it has been sourced.
if [[ $funcstack[1] == _saltproof ]]; then _saltproof "$@"; else compdef _saltproof saltproof; fi
