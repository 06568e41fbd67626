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
	SIGHTLINE_BUILD=$(BUILD) $(VENV)/bin/pytest -n auto tests/cli tests/python
