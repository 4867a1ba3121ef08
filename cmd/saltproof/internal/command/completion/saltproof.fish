# Completion of saltproof for fish. The program itself says what fits.
function __saltproof_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l flag (string match -r -- '^--[^=]*=' "$current")
    set -l value (string replace -r -- '^--[^=]*=' '' "$current")
    for line in ($words[1] __complete $words[2..] "$current" 2>/dev/null)
        switch $line
            case :files
                __fish_complete_path "$value"
            case :folders
                __fish_complete_directories "$value"
            case '*'
                printf '%s\n' $line
        end
    end | string replace -r -- '^(.)' "$flag"'$1'
end
complete -c saltproof -f -a '(__saltproof_complete)'
