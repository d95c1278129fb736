# For the core tests on each supported Python other than that of .venv.
OTHER_PYTHONS := 3.10 3.11 3.12 3.13 3.14
PYTHON_ENVS := $(OTHER_PYTHONS:%=.envs/python-%/.done)
CORE_REQUIREMENTS := requirements/dev.txt requirements/dsl.txt
ALL_ENVS += $(PYTHON_ENVS)

$(PYTHON_ENVS): .envs/python-%/.done: make/pythons.mk $(CORE_REQUIREMENTS) $(ENVIRONMENT_PREREQUISITES)
	$(call create_environment,$*,$(addprefix -r ,$(CORE_REQUIREMENTS)),$(MXNET))
