import numpy as np
from stored_signals import attrs, ops

x = np.arange(3.0)
options: attrs.scale = {"factor": 2}
assert ops.scale(x, x, **options).tolist() == [0, 3, 6]
assert ops.vector.slice(x, (1, 3), order="backward").tolist() == [2, 1]
assert ops.cut(x, (0, 1)).tolist() == [0]

ops.scale(x, x, factr=2)  # rejected: call-arg
ops.scale(x)  # rejected: missing-input
ops.scale(x, x, factor=0)  # rejected: out-of-bounds
