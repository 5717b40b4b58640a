"""A flag that is given twice, in any command, is combined where that has a meaning and refused otherwise."""

from copy import copy
from typing import Any

from typer.core import TyperGroup

# These take a list with commas. A flag that is declared as a list is repeatable anyway.
LISTS = ("--env", "--learners", "--features", "--mutable", "--ignore")


class Commands(TyperGroup):
    """The group of our commands, which looks for repeated flags before a command reads its own."""

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[Any, Any, list[str]]:
        name, command, words = super().resolve_command(ctx, args)
        combined = []
        for flag, values in _values_by_flag(command, ctx, words).items():
            if len(values) < 2:
                continue
            if flag not in LISTS:
                raise ValueError(f"{flag} takes one value, and is given {len(values)}: {', '.join(values)}")
            combined.append(f"{flag}={','.join(values)}")
        end = words.index("--") if "--" in words else len(words)
        return name, command, [*words[:end], *combined, *words[end:]]  # the last value is the one that counts


def _values_by_flag(command: Any, context: Any, words: list[str]) -> dict[str, list[str]]:
    """Returns the different values of each flag that keeps only one, as the command's own parser would read them."""
    probe = copy(command)
    probe.params = [copy(parameter) for parameter in command.params]
    options = [parameter for parameter in probe.params if parameter.param_type_name == "option"]
    singles = [option for option in options if not (option.multiple or option.count)]
    for option in singles:
        option.multiple = True
    parser = probe.make_parser(context)
    parser.allow_interspersed_args = True  # the context is the group's, which stops at the first argument
    try:
        found = parser.parse_args(list(words))[0]
    except Exception:  # the command is about to meet the same mistake, and to explain it
        return {}
    return {option.opts[0]: list(dict.fromkeys(map(str, found.get(option.name, ())))) for option in singles}
