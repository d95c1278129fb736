"""Symbol, Executor, and the functions of `sym` that are not plain operators."""
