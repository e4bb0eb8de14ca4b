"""Shell text for `Tool.shim`."""


def without_option(subcommand: str, pattern: str, add: str = "") -> str:
    """In calls of this subcommand, drop the words that match a `case` pattern, and add an option."""
    return f"""
case "$1 $2" in "{subcommand} "* | +*" {subcommand}")
    going_on
    found=
    for word do
        shift
        case $found:$word in
            :{subcommand}) found=yes; set -- "$@" "$word" {add} ;;
            *) case $word in {pattern}) ;; *) set -- "$@" "$word" ;; esac ;;
        esac
    done
esac
"""
