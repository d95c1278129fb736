"""Checked Paddle calls, in Paddle's side environment."""

from collections.abc import Iterator

from benchmarks.side_environments import run_module
from benchmarks.timing import Comparison


def run() -> Iterator[Comparison]:
    return run_module("paddle", "benchmarks.paddle_rows")
