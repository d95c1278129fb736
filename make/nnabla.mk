# nnabla has wheels up to Python 3.10.
ENVS += .envs/nnabla/.done

.envs/nnabla/.done: make/nnabla.mk requirements/dev.txt $(ENVIRONMENT_PREREQUISITES)
	$(call create_environment,3.10,nnabla==1.39.0 -r requirements/dev.txt)

.PHONY: stubs-nnabla
stubs: stubs-nnabla
stubs-nnabla: .envs/nnabla/.done
	$(<D)/bin/typedops gen nnabla -o stubs/typedops_stubs/nnabla --facts-only
