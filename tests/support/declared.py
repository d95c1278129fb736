"""Assertions about functions that are declared with `@operator`."""

import pytest

from typedops import ArgumentError


def assert_accepts_only(function, valid_values, invalid_values):
    """Assert that `function` accepts each valid value and rejects each invalid one."""
    for _ in range(2):  # the first valid call compiles the fast path
        for value in invalid_values:
            with pytest.raises(ArgumentError):
                function(value)
                pytest.fail(f"{value!r} was accepted")
        for value in valid_values:
            function(value)
