# The CUDA module. It is built where nvcc and cuDNN's header are both found.

NVCC ?= $(shell command -v nvcc)
ifneq ($(NVCC),)
CUDA_HOME ?= $(abspath $(dir $(realpath $(NVCC)))..)
CUDNN_HOME ?= $(CUDA_HOME)
CUDA_ROOTS := $(CUDNN_HOME) $(CUDA_HOME) $(wildcard $(CUDA_HOME)/targets/*)
CUDA_INCLUDES := $(filter-out /usr/include,$(wildcard $(addsuffix /include,$(CUDA_ROOTS))))
CUDA_FOLDERS := $(wildcard $(addsuffix /lib,$(CUDA_ROOTS)) $(addsuffix /lib64,$(CUDA_ROOTS)))
CUDA_CFLAGS := $(addprefix -isystem ,$(CUDA_INCLUDES))
HAVE_CUDA := $(shell $(CC) $(CUDA_CFLAGS) -include cudnn_version.h -E -x c /dev/null >/dev/null 2>&1 && echo yes)
ifeq ($(HAVE_CUDA),)
$(warning nvcc is here but cuDNN is not, so there will be no GPU backend: set CUDNN_HOME)
endif
endif

KERNEL_SOURCES := $(wildcard kernels/*.cu)
CUDA_SOURCES := $(wildcard host/backend/cuda/*.c)

ifneq ($(HAVE_CUDA),)
ARCHITECTURES ?= -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=[sm_90,compute_90]
# cuDNN from a wheel has no unversioned name. libcuda is never linked: a machine without a driver
# could then not load the module even to say so.
CUDA_LDFLAGS := $(foreach folder,$(CUDA_FOLDERS),-L$(folder) -Wl,-rpath,$(folder))
CUDA_LIBS := $(CUDA_LDFLAGS) -lcudart -l:libcudnn.so.9 -lcublas -lcufft -lcusolver -lstdc++ -pthread -lm -ldl

all: $(BUILD)/libsightline-cuda.so
$(call objects,$(CUDA_SOURCES)): EXTRA_CFLAGS := $(CUDA_CFLAGS)

ifndef EMULATED
# Device code that nvcc leaves uncompressed packs smaller in a bundle.
$(BUILD)/%.cu.o: %.cu
	@mkdir -p $(@D)
	@echo "nvcc $<"
	@$(NVCC) -std=c++17 -O3 -Xfatbin -compress=false $(NVCCFLAGS) $(ARCHITECTURES) \
		-Iinclude -Ihost -I. -MMD -MP \
		-Xptxas --warn-on-spills $(if $(WERROR),--Werror all-warnings) \
		-Xcompiler -fPIC,-fvisibility=hidden,-Wall -c $< -o $@
endif

# RUNPATH yields to LD_LIBRARY_PATH, where RPATH would not. So a cluster's modules or PyTorch's wheels
# supply all of NVIDIA's libraries, and none comes from the toolkit that we were built with.
$(BUILD)/libsightline-cuda.so: $(call objects,$(CUDA_SOURCES) $(KERNEL_SOURCES) host/core/error.c)
	@echo "link $@"
	@$(CC) $(CFLAGS) -shared -Wl,--no-undefined $(filter %.o,$^) $(NEARBY) $(CUDA_LIBS) \
		-Wl,--enable-new-dtags -o $@

# NVIDIA's disassembler is not in every toolkit, so it comes from their wheels.
SASS_ENV := $(DEPS)/sass
$(SASS_ENV)/ready:
	$(PYTHON) -m venv $(SASS_ENV)
	$(SASS_ENV)/bin/pip install --quiet --disable-pip-version-check nvidia-cuda-cuobjdump nvidia-cuda-nvdisasm
	@touch $@

.PHONY: gpu-sass
gpu-sass: $(BUILD)/libsightline-cuda.so $(SASS_ENV)/ready
	$(SASS_ENV)/bin/python bench/sass.py $< $(if $(SM),--sm $(SM))
endif
