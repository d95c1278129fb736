# The oldest mypy that the plugin supports, on the newest Python that it has a wheel for.
ALL_ENVS += .envs/mypy-oldest/.done

.envs/mypy-oldest/.done: make/mypy.mk $(ENVIRONMENT_PREREQUISITES)
	$(call create_environment,3.13,mypy==1.16.0)
