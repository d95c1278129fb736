"""The special forms of annotations, as `typing` and as `typing_extensions` define them."""

from __future__ import annotations

import typing
from typing import Any

import typing_extensions


def _get_forms(*names: str) -> tuple[Any, ...]:
    modules = (typing, typing_extensions)
    return tuple(getattr(m, name) for m in modules for name in names if hasattr(m, name))


ALIAS = _get_forms("TypeAliasType")
ANY = _get_forms("Any")
LITERAL = _get_forms("Literal")
LITERAL_STRING = _get_forms("LiteralString")
NEVER = _get_forms("Never", "NoReturn")
NO_DEFAULT = _get_forms("NoDefault")
NO_EXTRA_ITEMS = _get_forms("NoExtraItems")
NOT_REQUIRED = _get_forms("NotRequired")
REQUIRED = _get_forms("Required")
QUALIFIERS = (*REQUIRED, *NOT_REQUIRED, *_get_forms("ReadOnly"))
SELF = _get_forms("Self")
SENTINEL = _get_forms("Sentinel")
TYPE_VARIABLE_TUPLE = _get_forms("TypeVarTuple")
UNPACK = _get_forms("Unpack")
