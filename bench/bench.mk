# make bench times us beside PyTorch. SCAN names a measured slice, for the rows that need one.

BENCH_ENV := $(DEPS)/bench
BENCH_PYTHON ?= $(BENCH_ENV)/bin/python
SCAN ?= $(SIGHTLINE_BRAIN)

.PHONY: bench
test-programs: $(BUILD)/bench-worker
$(BUILD)/bench-worker: $(call objects,bench/worker.c) $(LIBRARY_OBJECTS)
	@echo "link $@"
	@$(CC) $(CFLAGS) $^ $(LIBS) -o $@

$(BENCH_ENV)/ready: bench/requirements.txt
	$(PYTHON) -m venv $(BENCH_ENV)
	$(BENCH_ENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

bench: all $(BUILD)/bench-worker $(if $(filter $(BENCH_ENV)/%,$(BENCH_PYTHON)),$(BENCH_ENV)/ready)
	$(BENCH_PYTHON) bench/speed.py --build $(BUILD) $(if $(SCAN),--scan $(SCAN))
	$(if $(SCAN),$(BENCH_PYTHON) bench/growth.py --build $(BUILD) $(SCAN))
