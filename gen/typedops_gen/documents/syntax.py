"""What the JSON and YAML loaders share: their error, their depth limit and a value's notation."""

from __future__ import annotations

import enum

MAX_DEPTH = 64
DEPTH_MESSAGE = f"values are nested more than {MAX_DEPTH} deep, which is the limit"


class ParseError(Exception):
    """A text that cannot be loaded. `line` is 0 if the location is unknown."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.line = line


class DuplicateKeyError(ParseError):
    """A mapping that has `key` twice."""

    def __init__(self, key: object, line: int) -> None:
        super().__init__(f"the key {key!r} is given twice", line)
        self.key = key


class Notation(enum.IntFlag):
    """How a member of a list or a mapping is written, which its loaded value does not show."""

    QUOTED_KEY = 1
    QUOTED_VALUE = 2
    EMPTY_VALUE = 4
    """The value is omitted, and so loads as null: `key:`."""
    NO_COLON = 8
    """A key of a flow mapping has neither a colon nor a value: `{key}`."""
