import numpy as np
from stored_nnabla import attrs, functions

from typedops.nnabla import Variable

x = Variable.from_numpy_array(np.array([[-1, 3]], np.float32))
options: attrs.relu = {"inplace": False}
y = functions.relu(x, **options)
y.forward()
assert y.d.tolist() == [[0, 3]]

functions.affine(x)  # rejected: call-arg
functions.group_normalization(x, None, None, num_groups=0)  # rejected: out-of-bounds
functions.group_normalization(x, None, None, num_groups=3)  # refused: out-of-bounds
