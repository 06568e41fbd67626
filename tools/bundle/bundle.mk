# make gpu-check proves the CUDA backend on a card; make bundle packs all that it needs.

BUNDLE := $(BUILD)/sightline-bundle.tar.xz

.PHONY: gpu-check bundle test-bundle
gpu-check: test-programs
	SIGHTLINE_BUILD=$(BUILD) tools/bundle/gpu-check $(BUILD)/gpu-check.txt

bundle: test-programs $(BUILD)/libsightline-cuda.so
	tools/bundle/pack.sh $(BUILD) $(BUNDLE)

test-bundle: bundle
	tests/cuda/bundle.sh $(BUNDLE)
