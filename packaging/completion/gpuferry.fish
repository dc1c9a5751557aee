# Fish's completion for gpuferry, which the command itself works out.

function __gpuferry_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l lines ($words[1] --complete $words[2..-1] "$typed" 2>/dev/null)
    if test "$lines[1]" = :program
        __fish_complete_command
    else if set -q lines[1]
        printf '%s\n' $lines
    else
        __fish_complete_path "$typed"
    end
end

complete -c gpuferry -f -a '(__gpuferry_complete)'
