# The test programs, and the Python environment of the command-line tests.

SUPPORT_OBJECTS := $(call objects,$(wildcard tests/support/*.c))
TEST_PROGRAMS := $(BUILD)/test-operations $(BUILD)/test-unit
VENV := $(DEPS)/python

.PHONY: test test-programs
test-programs: all $(TEST_PROGRAMS)

# These link the library's objects, since they call more than its public API.
$(BUILD)/test-operations: $(call objects,$(wildcard tests/operations/*.c))
$(BUILD)/test-unit: $(call objects,$(wildcard tests/unit/*.c))
$(BUILD)/test-%: $(SUPPORT_OBJECTS) $(LIBRARY_OBJECTS)
	@echo "link $@"
	@$(CC) $(CFLAGS) $^ $(LIBS) -lcmocka $(EXTRA_LIBS) -o $@

$(VENV)/ready: tests/requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

# The Python tests use the package as its users get it.
$(VENV)/installed: $(BUILD)/wheel/ready
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --force-reinstall --no-deps $(<D)/*.whl
	@touch $@

test: test-programs $(VENV)/installed
	for lanes in 4 8 16; do SIGHTLINE_CPU_LANES=$$lanes $(BUILD)/test-operations || exit; done
	$(BUILD)/test-unit
	OMP_WAIT_POLICY=passive SIGHTLINE_BUILD=$(BUILD) $(VENV)/bin/pytest -n auto --maxprocesses 4 --dist loadgroup tests/cli tests/python tests/compat

# These need PyTorch, whose CPU build comes from conda-forge. fastmri's own requirements are left
# out: its reader and evaluator use few of them.
TORCH_ENV := $(DEPS)/torch
CONDA_CREATE = $(firstword $(shell bash -c 'type -P micromamba mamba conda') micromamba) create \
	--yes --quiet --override-channels --channel conda-forge
.PHONY: test-torch
$(TORCH_ENV)/ready: tests/torch/requirements.txt
	rm -rf $(@D)
	$(CONDA_CREATE) --prefix $(abspath $(@D)) python=3.11 pytorch-cpu pip
	$(@D)/bin/pip install --quiet --root-user-action ignore -r $<
	$(@D)/bin/pip install --quiet --root-user-action ignore --no-deps fastmri
	@touch $@

test-torch: test-programs $(TORCH_ENV)/ready $(BUILD)/wheel/ready
	$(TORCH_ENV)/bin/pip install --quiet --root-user-action ignore --force-reinstall --no-deps $(BUILD)/wheel/*.whl
	OMP_WAIT_POLICY=passive SIGHTLINE_BUILD=$(BUILD) $(TORCH_ENV)/bin/pytest tests/torch -W ignore
