"""Match a lesson's command pattern, such as `git push --force*`, against a program and its arguments."""

from __future__ import annotations

from expcap.shell import programs

_WILDCARDS = frozenset("*?[")
_MOST_JOINED_OPTIONS = 4  # A longer word is one option, like find's -delete.


def matches(pattern: str, argv: tuple[str, ...]) -> bool:
    """Return whether `argv` has the pattern's program, its options in any order, and its other words in order."""
    wanted_program, *wanted = pattern.split() or [""]
    program, *arguments = argv
    if not _fits(program, programs.base_name(wanted_program)):
        return False
    if not all(_has_option(arguments, word) for word in wanted if word.startswith("-")):
        return False
    operands = [word for word in wanted if not word.startswith("-") and word != "*"]
    if operands and program in programs.HAVE_SUBCOMMANDS:
        return _has_in_order(_through_subcommand(arguments), operands[:1]) and _has_in_order(arguments, operands)
    return _has_in_order(arguments, operands)


def may_be_in(pattern: str, text: str) -> bool:
    """Return whether text that has not been parsed could hold a command that matches."""
    return all(word in text for word in fixed_words(pattern))


def fixed_words(pattern: str) -> list[str]:
    """Return the pattern's words that are always spelt alike."""
    program, *words = pattern.split() or [""]
    fixed = [word.strip("*") for word in (programs.base_name(program), *words) if not _is_short_options(word)]
    return [word for word in fixed if _WILDCARDS.isdisjoint(word)]


def _fits(word: str, glob: str) -> bool:
    if _WILDCARDS.isdisjoint(glob):
        return word == glob
    from fnmatch import fnmatchcase  # It compiles each glob, which a hook can feel.

    return fnmatchcase(word, glob)


def _has_option(arguments: list[str], option: str) -> bool:
    if any(_fits(word, option) or word.startswith(f"{option}=") for word in arguments):
        return True
    letters = "".join(word[1:] for word in arguments if _is_short_options(word))
    return _is_short_options(option) and set(option[1:]) <= set(letters)


def _is_short_options(word: str) -> bool:
    letters = word[1:]
    return word.startswith("-") and letters.isalpha() and len(letters) <= _MOST_JOINED_OPTIONS


def _through_subcommand(arguments: list[str]) -> list[str]:
    """Return the arguments through the first that is neither an option nor, possibly, an option's value."""
    previous = ""
    for position, word in enumerate(arguments):
        if not word.startswith("-") and not previous.startswith("-"):
            return arguments[: position + 1]
        previous = word
    return arguments


def _has_in_order(arguments: list[str], wanted: list[str]) -> bool:
    remaining = iter(arguments)  # Each search goes on from where the last one stopped.
    return all(any(_fits(argument, word) for argument in remaining) for word in wanted)
