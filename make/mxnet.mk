# The official binding, as the reference and the baseline. Its NumPy has wheels up to Python 3.11.
ENVS += .envs/mxnet-official/.done

.envs/mxnet-official/.done: make/mxnet.mk $(ENVIRONMENT_PREREQUISITES)
	$(call create_environment,3.11,numpy==1.23.5 $(MXNET))

# The older libraries, each an unpacked wheel. They were built for x86_64 alone.
# The first wheel of 1.0.0 needs a Fortran runtime that systems no longer have; post4 brings its own.
MXNET_WHEEL_1.0 := 1.0.0.post4
MXNET_WHEEL_1.3 := 1.3.1
MXNET_WHEEL_1.4 := 1.4.1
MXNET_WHEEL_1.5 := 1.5.1
OLD_MXNETS := 1.0 1.3 1.4 1.5
OLD_MXNET_ENVS := $(OLD_MXNETS:%=.envs/mxnet-%/.done)

ifeq ($(shell uname -sm),Linux x86_64)
ENVS += .envs/mxnet-1.5/.done
ALL_ENVS += $(OLD_MXNET_ENVS)
endif

$(OLD_MXNET_ENVS): .envs/mxnet-%/.done: | $(VENV)/.base
	$(INSTALL) --python $(VENV) --no-deps --target $(@D) mxnet==$(MXNET_WHEEL_$*)
	touch $@

# Read each of them into the catalog that ships for it.
.PHONY: mxnet-catalogs
mxnet-catalogs: $(OLD_MXNET_ENVS)
	mkdir -p stubs/typedops_stubs/catalogs
	set -e; for version in $(OLD_MXNETS); do \
		$(BIN)/typedops gen .envs/mxnet-$$version/mxnet/libmxnet.so --facts-only \
			-o .envs/mxnet-$$version/generated; \
		cp .envs/mxnet-$$version/generated/catalog.json \
			stubs/typedops_stubs/catalogs/mxnet@$$version.json; \
	done
