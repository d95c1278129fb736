import activations

x = activations.Tensor()
assert activations.elu(x, alpha=0.5) is x


def make_invalid_call() -> None:
    activations.elu(x, beta=0.5)  # rejected: call-arg
