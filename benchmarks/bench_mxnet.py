"""The MXNet binding against the official one, in the environment where both run."""

from collections.abc import Iterator

from benchmarks.side_environments import run_module
from benchmarks.timing import Comparison


def run() -> Iterator[Comparison]:
    return run_module("mxnet-official", "benchmarks.mxnet_rows")
