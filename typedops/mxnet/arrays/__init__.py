"""NDArray, and the functions of `nd` that are not plain operators."""
