PYTHON ?= python$(file < .python-version)
TRITON_PYTHON ?= python3.11
VENV ?= .venv
BUF ?= npx --yes @bufbuild/buf@1.76.0
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
PROTOC = PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python -m grpc_tools.protoc -Iprotos
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)
REGISTRY ?= localhost
BUILD ?= docker build --tag
LOCAL_CLUSTER ?= $(wildcard ../shared/bin/local-cluster)
TARGETS := gateway signal-ingest segmentation cnn-quality roughlstm-anomaly feature-extraction \
	tool-wear-classifier tools torchserve
IMAGES := $(TARGETS:%=$(REGISTRY)/cutwatch-%:$(VERSION))
BUNDLES := services/cutwatch/demo/bundles

.PHONY: demo test test-slow test-install install lint stubs check-stubs demo-bundles papers
.PHONY: images push test-cluster schema
.PHONY: bench bench-tune bench-wide bench-links bench-floor bench-adapters bench-memory bench-models

demo: $(VENV)/.installed
	$(BIN)/cutwatch demo $(ARGS)

# Two trainings that each spin two threads on two cores take several times as long.
test: $(VENV)/.installed-dev tests/peers/node_modules
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=2 --dist=loadfile $(ARGS)

test-slow:
	$(MAKE) test ARGS="-m slow $(ARGS)"

# Other people's protocol stacks. Without Node.js, the tests that need them skip.
tests/peers/node_modules: tests/peers/package-lock.json
	if command -v npm > /dev/null; then \
		cd tests/peers && npm ci --silent --ignore-scripts --omit=optional; fi

install: $(VENV)/.installed-dev

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BUF) lint protos
	$(BUF) format --diff --exit-code protos

# The inner services are wired from their descriptors, so only the gateway needs gRPC stubs.
define generate_stubs
	$(PROTOC) --python_out=$(1) --mypy_out=quiet:$(1) protos/cutwatch/v1/*.proto
	$(PROTOC) --grpc_python_out=$(1) --mypy_grpc_out=quiet:$(1) \
		protos/cutwatch/v1/gateway.proto protos/cutwatch/v1/floor.proto
endef

stubs: $(VENV)/.installed-dev
	rm -f protos/cutwatch/v1/*_pb2*
	$(call generate_stubs,protos)

check-stubs: $(VENV)/.installed-dev
	rm -rf build/stubs && mkdir -p build/stubs
	$(call generate_stubs,build/stubs)
	diff -r -x '*.proto' -x __init__.py -x __pycache__ -x py.typed \
		build/stubs/cutwatch protos/cutwatch

# The wear model is the reference workload's: ten features of four channels, with one EMD.
WEAR_FEATURES := spindle_torque.mean spindle_torque.std z_torque.mean z_torque.std \
	x_torque.mean x_torque.std vibration_z.rms vibration_z.crest_factor \
	vibration_z.mean_frequency_hz vibration_z.envelope_energy_1

demo-bundles: $(VENV)/.installed-dev
	rm -rf build/demo
	$(BIN)/cutwatch simulate turning --out build/demo/turning --passes 320
	$(BIN)/cutwatch simulate faults --out build/demo/faults --passes 320
	$(BIN)/cutwatch train quality build/demo/turning --out build/demo/bundles/quality
	$(BIN)/cutwatch train anomaly build/demo/faults --out build/demo/bundles/anomaly
	$(BIN)/cutwatch train wear build/demo/turning --out build/demo/bundles/wear --model svm \
		$(addprefix --feature ,$(WEAR_FEATURES))
	rm -rf $(BUNDLES) && mv build/demo/bundles $(BUNDLES)

test-install: $(VENV)/.installed-dev
	$(BIN)/pytest -m install

images:
	$(foreach t,$(TARGETS),$(BUILD) $(REGISTRY)/cutwatch-$t:$(VERSION) --target $t $(BUILD_ARGS) . &&) true

push: images
	$(foreach image,$(IMAGES),docker push $(image) &&) true

# On the cluster of your kubeconfig. LOAD copies the images to it; with none, they are pushed.
test-cluster: $(VENV)/.installed-dev
ifneq ($(LOCAL_CLUSTER),)
	.ci/with-local-cluster $(LOCAL_CLUSTER) $(MAKE) test-cluster LOCAL_CLUSTER=
else
	$(MAKE) $(if $(LOAD),images,push)
	$(if $(LOAD),echo $(IMAGES) | xargs -n 1 -P 2 $(LOAD))
	REGISTRY=$(REGISTRY) $(ON_CLUSTER) $(BIN)/pytest -m cluster -raP tests/cluster $(ARGS)
endif

schema: $(VENV)/.installed-dev
	$(BIN)/python helm/schema.py > helm/cutwatch/values.schema.json

bench: $(VENV)/.installed-dev build/triton/.installed
	$(BIN)/python -m benchmarks.race
	$(BIN)/python -m benchmarks.race.telemetry

bench-tune: $(VENV)/.installed-dev build/triton/.installed
	$(BIN)/python -m benchmarks.race.tune

bench-wide: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.shapes
	$(BIN)/python -m benchmarks.interfaces
	$(BIN)/python -m benchmarks.features

bench-links: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.links

bench-floor: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.floor

bench-adapters: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.adapters

bench-memory: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.memory
	$(BIN)/python -m benchmarks.endurance

bench-models: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.cheaper

# Triton needs NumPy 1 and an older Python, so it has an environment of its own, with our ONNX Runtime.
build/triton/.installed: constraints.txt
	$(TRITON_PYTHON) -m venv build/triton
	build/triton/bin/pip install --quiet nvidia-pytriton==0.7.0 $$(grep ^onnxruntime= $<)
	touch $@

papers: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.papers

$(BIN)/python:
	@command -v $(PYTHON) > /dev/null || \
		{ echo "Cutwatch needs $(PYTHON). Install it, or give its place: make PYTHON=..."; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Cutwatch in $(VENV) ..."
	$(INSTALL) --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Cutwatch, torch and the test tools in $(VENV) ..."
	$(INSTALL) --editable '.[all]' --group dev
	touch $@ $(VENV)/.installed
