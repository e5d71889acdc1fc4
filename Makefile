TOOLS := $(or $(BERTH_TOOLS),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/berth/tools)
export PATH := $(PATH):$(TOOLS)/bin
ifdef KUBERNETES
# Another version has a folder of its own, which is searched first.
export KUBERNETES
export PATH := $(TOOLS)-$(KUBERNETES)/bin:$(PATH)
endif
# Debian's, which sees the packages that apt installed.
PYTHON ?= /usr/bin/python3
JOBS ?= $(shell nproc)

.PHONY: bench build clean compile-alone configure demo demo-federation differential faults format \
	fuzz install lint manifests package rollouts sanitize soak test test-node
.NOTPARALLEL:

build: configure
	cmake --build build -j $(JOBS) --target berth

install: configure
	cmake --build build -j $(JOBS) --target berth berth_sdk_testing
	cmake --install build --prefix $(or $(PREFIX),/usr/local)

package: configure
	@hack/setup.sh package
	cmake --build build -j $(JOBS) --target berth berth_sdk_testing
	hack/package.sh

manifests:
	@hack/setup.sh control-plane
	$(PYTHON) -m hack.crds
	$(PYTHON) -m hack.manifests

configure:
	@hack/setup.sh build
	@test -f build/build.ninja || cmake --preset default

demo: build
	@hack/setup.sh control-plane
	@$(PYTHON) -m hack.demo $(if $(filter-out 0,$(KEEP)),--keep)

demo-federation: build
	@hack/setup.sh control-plane
	@$(PYTHON) -m hack.demo.federation

test: configure
	@hack/setup.sh control-plane package
	cmake --build build -j $(JOBS)
	ctest --test-dir build -j $(JOBS) --output-on-failure
	$(PYTHON) -m pytest

# BERTH names a program to pack, or BERTH_IMAGE an image's archive, in place of this tree's.
test-node: $(if $(BERTH)$(BERTH_IMAGE),,build)
	@hack/setup.sh control-plane node package
	JOBS=$(JOBS) $(PYTHON) -m pytest -v tests/node

bench: build
	@hack/setup.sh control-plane
	cmake --build build -j $(JOBS) --target idle_extender plan_bench
	$(PYTHON) -m tests.bench.speed $(BENCH)

differential: build
	@hack/setup.sh control-plane
	$(PYTHON) -m tests.differential --pods $(or $(PODS),10000) --seed $(or $(SEED),1)

rollouts: build
	@hack/setup.sh control-plane
	$(PYTHON) -m tests.rollouts --cases $(or $(CASES),300) --seed $(or $(SEED),1)

faults: build
	@hack/setup.sh control-plane
	$(PYTHON) -m tests.faults --faults $(or $(FAULTS),200) --seed $(or $(SEED),1)

soak: build
	@hack/setup.sh control-plane
	$(PYTHON) -m tests.faults --soak-minutes $(or $(MINUTES),30) --seed $(or $(SEED),1)

compile-alone:
	@hack/setup.sh build
	cmake --preset alone
	cmake --build build-alone -j $(JOBS) -- -k 0

sanitize:
	@hack/setup.sh build control-plane sanitizers
	JOBS=$(JOBS) PYTHON=$(PYTHON) hack/sanitize.sh

fuzz:
	@hack/setup.sh build sanitizers
	JOBS=$(JOBS) hack/fuzz.sh $(or $(FUZZ_SECONDS),300)

lint:
	@hack/setup.sh build lint
	cmake --preset lint
	cmake --build build-lint -j $(JOBS) --target berth_protos
	JOBS=$(JOBS) hack/lint.sh

format:
	@hack/setup.sh lint
	git ls-files -z --cached --others --exclude-standard '*.cc' '*.h' | xargs -0 clang-format-19 -i
	ruff format .

clean:
	rm -rf build
