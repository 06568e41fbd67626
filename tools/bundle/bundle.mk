# make gpu-check proves the CUDA backend on a card; make bundle packs all that it needs, and
# make bundle-cuda12 does so for an older node.

BUNDLE := $(BUILD)/sightline-bundle.tar.xz
SMALL_BUNDLE := $(BUILD)/sightline-programs.tar.xz

.PHONY: gpu-check bundle test-bundle bundle-cuda12
gpu-check: test-programs
	SIGHTLINE_BUILD=$(BUILD) tools/bundle/gpu-check $(if $(SCAN),--scan '$(SCAN)') $(BUILD)/gpu-check.txt

bundle: test-programs $(BUILD)/libsightline-cuda.so
	tools/bundle/pack.sh $(BUILD) $(BUNDLE) $(SMALL_BUNDLE)

test-bundle: bundle emulator $(TORCH_ENV)/ready
	tests/cuda/bundle.sh $(BUNDLE) $(SMALL_BUNDLE) $(FAST_EMULATOR) $(TORCH_ENV)/bin/python

# The compilers, the C library and CUDA come from conda-forge, and our other libraries are chosen
# again, as for a machine with that glibc.
OLD_GLIBC := 2.28
OLD_TOOLS := $(abspath $(DEPS)/cuda12/tools)
OLD_COMPILER := $(OLD_TOOLS)/bin/x86_64-conda-linux-gnu

$(OLD_TOOLS)/ready:
	rm -rf $(@D)
	CONDA_OVERRIDE_GLIBC=$(OLD_GLIBC) $(CONDA_CREATE) --prefix $(@D) cuda-version=12.4 cuda-nvcc \
		cuda-cudart-dev cuda-nvtx-dev libcublas-dev libcufft-dev libcusolver-dev libcusparse-dev \
		cudnn=9 gcc_linux-64=12 gxx_linux-64=12 sysroot_linux-64=$(OLD_GLIBC)
	@touch $@

bundle-cuda12: $(OLD_TOOLS)/ready
	+CONDA_OVERRIDE_GLIBC=$(OLD_GLIBC) SETUP=conda NVCC_PREPEND_FLAGS='-ccbin $(OLD_COMPILER)-g++' \
		$(MAKE) --no-print-directory BUILD=$(BUILD)/cuda12 DEPS=$(DEPS)/cuda12 CC=$(OLD_COMPILER)-gcc \
		NVCC=$(OLD_TOOLS)/bin/nvcc CUDA_HOME=$(OLD_TOOLS) CUDNN_HOME=$(OLD_TOOLS) bundle
	tests/cuda/old-node.sh $(BUILD)/cuda12/$(notdir $(BUNDLE)) $(OLD_GLIBC) $(OLD_TOOLS)
