# Bash completion for clfilter's programs. It asks the programs themselves for their options,
# filters and parameters, so it also knows the user's plugins.

# The two helpers use local variables of _clfilter: `run` is the command for clfilter-run, and
# `words` holds the words before the one that is being typed.

# Prints the names of the filters. --list leaves out the internal ones.
_clfilter_filters() {
    "${run[@]}" --list 2>/dev/null | cut -d ' ' -f 1
}

# Prints what may come next in a pipeline. At the start of a stage, those are the filters. Later they
# are the stage's parameters or, if $1 names a parameter, the values that it can take.
_clfilter_in_pipeline() {
    local word filter='' filters
    filters=$(_clfilter_filters)
    for word in "${words[@]}"; do
        case $word in
        '!' | '\!' | '\;') filter= ;;
        *) [[ $'\n'$filters$'\n' == *$'\n'$word$'\n'* ]] && filter=${filter:-$word} ;;
        esac
    done
    [[ $filter ]] || { echo "$filters" && return; }
    "${run[@]}" --describe "$filter" 2>/dev/null | awk -v wanted="$1" '
        /^[A-Z]/ { section = $1; is_first = 1; next }
        /^  [^ ]/ {
            name = $1
            if (!wanted && (section == "Parameters:" || (section == "Inputs:" && !is_first)))
                print name "="
            is_first = 0
            next
        }
        section == "Parameters:" && name == wanted && $1 ~ /\|/ { gsub(/[|;]/, "\n", $1); print $1 }
        section == "Parameters:" && name == wanted && $1 == "true" { print "true\nfalse" }'
}

# Fills COMPREPLY for the program $1. It splits the line itself, because Bash also splits at "=".
_clfilter() {
    local program=${1/#\~/$HOME} line=${COMP_LINE:0:COMP_POINT} current='' words choices='' i
    read -ra words <<<"$line"
    if [[ $line != *[[:space:]] ]]; then
        current=${words[-1]}
        unset 'words[-1]'
    fi
    local run=("${program%-*}-run")
    for i in "${!words[@]}"; do
        [[ ${words[i]} == --plugin-path && ${words[i + 1]-} ]] &&
            run+=(--plugin-path "${words[i + 1]/#\~/$HOME}")
    done

    if [[ $current == -* ]]; then
        choices=$("$program" --help | grep -E '^  -' | grep -oE -- '--[a-z-]+')
    elif [[ ${words[-1]} == --describe ]]; then
        choices=$(_clfilter_filters)
    elif [[ ${words[-1]} == --device ]]; then
        choices='cpu gpu all'
    elif [[ ${words[-1]} == --axes ]]; then
        choices='yx yxc cyx zyx zyxc zcyx tyx tyxc tcyx tzyx tzcyx'
    elif [[ ${words[-1]} == --compress ]]; then
        choices='none deflate lzw zstd lzma packbits zip zips piz rle'
    elif ! "$program" --help | grep -qE -- "^  (-., )?${words[-1]//[^a-z-]/}(, --[a-z-]+)? [[A-Z]"; then
        # The word before is not an option that takes a value.
        case $program in
        *-run) [[ $current == *=* ]] && i=${current%%=*} || i=
            choices=$(_clfilter_in_pipeline "$i") current=${current#*=} ;;
        *-check | *-tune) choices=$(_clfilter_filters) ;;
        *-weights) choices='list install' ;;
        esac
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
    return 0
}

# With no match, as after an option that takes a file, bash offers files.
complete -o default -F _clfilter clfilter-{check,embed,new,run,tune,weights}

# After its options, clfilter-oidn takes a whole command, which has its own completion.
_clfilter_oidn() {
    if ((COMP_CWORD == 1)) && [[ $2 == -* ]]; then
        _clfilter "$@"
    elif declare -F _command_offset >/dev/null; then
        _command_offset 1
    elif ((COMP_CWORD == 1)); then
        mapfile -t COMPREPLY < <(compgen -c -- "$2")
    fi
}
complete -o default -F _clfilter_oidn clfilter-oidn
