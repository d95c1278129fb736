# The README's example. It needs no native runtime, and writes nothing into the checkout.
.PHONY: example

example: $(VENV)/.base
	@$(BIN)/python examples/numpy_kernels/run.py
