# Paddle has wheels up to Python 3.13.
ENVS += .envs/paddle/.done

.envs/paddle/.done: make/paddle.mk requirements/dev.txt $(ENVIRONMENT_PREREQUISITES)
	$(call create_environment,3.13,paddlepaddle==3.3.1 -r requirements/dev.txt)

# An older release, to try the reader and the guard against version skew on.
ALL_ENVS += .envs/paddle-3.0/.done

.envs/paddle-3.0/.done: make/paddle.mk $(ENVIRONMENT_PREREQUISITES)
	$(call create_environment,3.13,paddlepaddle==3.0.0 setuptools)

.PHONY: stubs-paddle
stubs: stubs-paddle
stubs-paddle: .envs/paddle/.done
	$(<D)/bin/typedops gen paddle -o stubs/typedops_stubs/paddle --facts-only
