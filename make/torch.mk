# Releases of torch other than the one in .venv, each as its version and the newest Python that it
# has a wheel for. 2.12 stands for the releases that have no shipped catalog.
TORCH_2.12 := 2.12.1 3.14
TORCH_2.13 := 2.13.0 3.14
TORCH_2.14 := 2.14.1 3.14
TORCH_2.15 := 2.15.0 3.15

ENVS += .envs/torch-2.12/.done
ALL_ENVS += $(patsubst %,.envs/torch-%/.done,2.13 2.14 2.15)

.envs/torch-%/.done: make/torch.mk $(ENVIRONMENT_PREREQUISITES)
	$(call create_environment,$(word 2,$(TORCH_$*)),torch==$(word 1,$(TORCH_$*)) expecttest pytest)

.PHONY: stubs-torch torch-release
stubs: stubs-torch
stubs-torch: $(VENV)/.dev
	$(BIN)/python tools/ship_torch_release.py

# Add the catalog of a release, or read one again:
#     make torch-release TORCH=2.17.0 [TORCH_PYTHON=3.14]
TORCH_PYTHON ?= $(PYTHON_VERSION)
TORCH_new = $(or $(TORCH),$(error name the version: make torch-release TORCH=2.17.0)) $(TORCH_PYTHON)
torch-release:
	rm -rf .envs/torch-new
	$(MAKE) .envs/torch-new/.done
	.envs/torch-new/bin/python tools/ship_torch_release.py
	rm -rf .envs/torch-new
