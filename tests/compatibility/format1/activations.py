"""A library with its own registry and binding."""

from typing import Any

DEFAULTS = {"relu": {}, "elu": {"alpha": 1.0}}


class Tensor:
    pass


def __getattr__(name: str) -> Any:
    if name not in DEFAULTS:
        raise AttributeError(name)
    return lambda data, **attributes: data
