"""Words for each mistake in a settings file. None repeats a value that might be a secret."""

import re
import tomllib
from collections.abc import Iterator
from difflib import get_close_matches
from typing import get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

_Key = tuple[str, ...]
_LISTED = 20
_SYNTAX_HINTS = {
    "[\u2018\u2019\u201c\u201d\u201e]": 'The line has curly quotes; type straight ones: ".',
    "[\xa0\u200b\u3000]": "The line has a space that came by copy and paste; type it again.",
    r"\\": "Write a path with /, and a pattern in 'single quotes'.",
    r"=\s*(?i:true|false|yes|no|on|off)\s*(#|$)": "Write true or false, in small letters.",
    r"=\s*\d+,\d": "Write a number with a point and no comma, as in 0.5 or 1000.",
    "": 'Write each setting once, as key = "text" or key = 5.',
}


def syntax_hint(error: tomllib.TOMLDecodeError, text: str) -> str:
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1 if place else -1]
    return next(hint for sign, hint in _SYNTAX_HINTS.items() if re.search(sign, line))


def explanations(error: ValidationError, schema: type[BaseModel]) -> list[str]:
    keys = list(_keys(schema))
    return [_explain(mistake, keys) for mistake in error.errors()[:_LISTED]]


def reason(mistake: ErrorDetails) -> str:
    """Why a value was refused. Only a wrong choice is repeated: any other value might be a secret."""
    if mistake["type"] == "tuple_type":
        return (
            f"write each as a table, headed [[{'.'.join(p for p in mistake['loc'] if isinstance(p, str))}]]"
        )
    if mistake["type"] == "list_type":
        return 'write it as a list, such as ["one", "two"]'
    if mistake["type"] == "model_type":
        return f"write it as one table, headed [{mistake['loc'][-1]}]"
    message = mistake["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if mistake["type"] in ("int_type", "float_type"):
        return f"{message}, without quotes"
    if mistake["type"] == "string_type":
        return "should be text, in quotes"
    return f"{message}, not {mistake['input']!r}" if mistake["type"] == "literal_error" else message


def _keys(schema: type[BaseModel], table: _Key = ()) -> Iterator[_Key]:
    for name, field in schema.model_fields.items():
        yield (*table, name)
        for option in (field.annotation, *get_args(field.annotation)):
            if isinstance(option, type) and issubclass(option, BaseModel):
                yield from _keys(option, (*table, name))


def _explain(mistake: ErrorDetails, keys: list[_Key]) -> str:
    key = tuple(map(str, mistake["loc"]))
    if mistake["type"] == "missing":
        return f"{'.'.join(key)} is missing."
    if mistake["type"] == "extra_forbidden":
        return f"{'.'.join(key)} is not a setting. {_nearest(key, keys)}"
    return f"{'.'.join(key)}{': ' * bool(key)}{reason(mistake)}."


def _place(table: _Key) -> str:
    if len(table) > 1:
        return f"under [[{'.'.join(table)}]]"
    return f"under [{table[0]}]" if table else "at the top, above the first table"


def _nearest(key: _Key, keys: list[_Key]) -> str:
    table: _Key = ()
    for part in key[:-1]:  # without the numbers and names of repeated tables
        table += (part,) * ((*table, part) in keys)
    name, siblings = key[-1].lower(), list(dict.fromkeys(known[-1] for known in keys if known[:-1] == table))
    if key[-1] in siblings:
        return "It is for another kind."
    # A recipe's key must not be sent to the table that all recipes share.
    for known in keys if table and name not in siblings else ():
        if known[:-2] == table and known[-1] == name:
            return f"Write it as {known[-2]}.{name}."
    for known in sorted(keys, key=len) if name not in siblings else ():
        if known[-1] == name:
            return f"It belongs {_place(known[:-1])}."
    if matches := get_close_matches(name, siblings, n=1):
        return f"Did you mean {matches[0]}?"
    return f"The settings here are {', '.join(siblings)}."
