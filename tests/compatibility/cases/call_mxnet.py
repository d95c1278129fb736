import numpy as np
from stored_mxnet import attrs, nd, sym

x = nd.array(np.ones((2, 6)))
options: attrs.FullyConnected = {"num_hidden": 2, "no_bias": True}
assert nd.FullyConnected(x, x, **options).asnumpy().tolist() == [[6, 6], [6, 6]]
assert nd.linalg.gemm2(x, x, transpose_b=True).shape == (2, 2)
assert sym.FullyConnected(sym.var("data"), name="fc", **options).list_arguments() == ["data", "fc_weight"]
left, right = nd.split(x, num_outputs=2)
assert left.shape == (2, 3)
assert attrs.FullyConnected.__required_keys__ == {"num_hidden"}

nd.FullyConnected(x, x, no_bias=True)  # rejected: call-arg
nd.FullyConnected(x, x, num_hidden=2)  # rejected: missing-input
nd.Dropout(x, p=1.5)  # rejected: out-of-bounds
