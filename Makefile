VENV := .venv
BIN := $(VENV)/bin
TOOLS := build/tools/bin
UV := $(TOOLS)/uv
ISOLATED := tools/on-loopback.sh
PYTHON ?= python3
FUZZ_SECONDS ?= 600
# Two things at a time, each with its output in one piece. The compilers take all cores anyway.
MAKEFLAGS += --jobs=2 --output-sync=target --no-print-directory

# With these, the Python module and the C++ tests share what is compiled.
export CXX
export CMAKE_CXX_COMPILER_LAUNCHER := ccache
export CCACHE_BASEDIR := $(CURDIR)
# uv compiles no bytecode, so without this each process of the tests would compile torch anew.
unexport PYTHONDONTWRITEBYTECODE

CXX_FILES = $(shell find benchmarks examples include python src tests tools -name '*.cc' -o -name '*.[ch]')
TEST_PACKAGES := clang iproute2 libbenchmark-dev libclang-rt-dev libgmock-dev libgtest-dev \
  librapidcheck-dev nginx-light
PYTHON_SUITES := $(addprefix pytest-,servers main jax xla fastai tensorflow tokenizers)

.PHONY: setup demo test ci sanitize lint format fuzz properties accuracy bench race wheel
.PHONY: test-install test-wheels test-git-install test-extras bare-package $(PYTHON_SUITES)

# Leaves the project installed in .venv. After the first time it only builds what has changed.
setup: build-release $(VENV)/.ready
	$(UV) pip install --quiet --python $(VENV) --no-build-isolation --no-deps --reinstall --editable . \
	  -Cbuild-dir=build/python -Ccmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON \
	  -Ccmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON

build/packages.ready: tools/install-packages.sh Makefile
	tools/install-packages.sh $(TEST_PACKAGES)
	mkdir -p build && touch $@

$(UV): requirements-tools.txt
	$(PYTHON) -c 'import ensurepip' 2>/dev/null || tools/install-packages.sh
	$(PYTHON) -m venv build/tools
	$(TOOLS)/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

# Mosaic Streaming asks for an older transformers and NumPy than it needs. TRL is there only for its
# chat templates.
$(VENV)/.ready: requirements-dev.txt tools/fetch_models.py | $(UV)
	$(UV) venv --quiet --allow-existing --seed --python $(TOOLS)/python $(VENV)
	$(UV) pip install --quiet --python $(VENV) --requirement $<
	$(UV) pip install --quiet --python $(VENV) --no-deps mosaicml-streaming trl
	$(BIN)/python tools/fetch_models.py
	touch $@

.venv-%/.ready: requirements-%.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python $(TOOLS)/python $(@D)
	$(UV) pip install --quiet --python $(@D) --requirement $<
	touch $@

build/programs/.specs: | $(UV)
	$(TOOLS)/python tools/conda_env.py $(@D) actionlint seaweedfs

# scikit-image is there only for its photos.
demo: .venv-demo/.ready
	tools/install-packages.sh
	$(UV) pip install --quiet --python .venv-demo --no-build-isolation --no-deps \
	  --reinstall-package infeed . scikit-image -Cbuild-dir=build/demo
	.venv-demo/bin/python benchmarks/demo.py $(if $(DATA),"$$DATA")

test: $(PYTHON_SUITES) test-release

# All that CI checks after the tests. TSan would take it past 35 minutes.
ci: lint test-asan fuzz

pytest-main: setup
	$(ISOLATED) $(BIN)/pytest

pytest-jax pytest-tensorflow: pytest-%: setup
	$(ISOLATED) $(BIN)/pytest tests/python/with_$*

pytest-servers: setup build/programs/.specs
	$(ISOLATED) $(BIN)/pytest tests/python/with_servers

# torch_xla and fastai need an older torch, and tokenizers 1.x cannot live beside transformers.
pytest-xla pytest-fastai: pytest-%: bare-package .venv-xla/.ready
	PYTHONPATH=$(CURDIR)/build/bare $(ISOLATED) .venv-xla/bin/pytest tests/python/with_$*

pytest-tokenizers: bare-package .venv-tokenizers/.ready
	PYTHONPATH=$(CURDIR)/build/bare $(ISOLATED) .venv-tokenizers/bin/pytest tests/python/with_tokenizers_1

bare-package: setup
	rm -rf build/bare && mkdir build/bare && cp -r python/infeed build/bare
	cp build/python/python/_native*.so build/bare/infeed

wheel: $(UV)
	$(TOOLS)/python tools/wheel/build.py $(PYTHONS)

# The wheel for .venv's Python, and the stable one, which costs only the bindings once more.
test-install: PYTHONS = $(sort 3.12 $(shell $(PYTHON) -c 'import sys; print("3.%d" % min(sys.version_info[1], 12))'))
test-install: wheel setup
	$(TOOLS)/python tests/install/prepare.py
	$(BIN)/pytest tests/install

# All the wheels, on every Python. It needs none of the system's compilers or libraries.
test-wheels: wheel .venv-wheels/.ready
	$(TOOLS)/python tests/install/prepare.py
	.venv-wheels/bin/pytest tests/install/test_wheels.py

# It builds the last commit from scratch.
test-git-install: setup
	INFEED_INSTALL_FROM="git+file://$(CURDIR)" $(BIN)/pytest --timeout=1800 tests/install/test_beside_others.py

# It installs each extra alone, which takes many gigabytes.
test-extras: wheel
	$(TOOLS)/python tests/install/try_extras.py

build-arm64: build/arm64-root/.ready

build/arm64-root/.ready: tools/install-packages.sh
	tools/install-packages.sh g++-aarch64-linux-gnu qemu-user
	tools/unpack-arm64.sh build/arm64-root
	touch $@

build-tsan: $(VENV)/.ready

sanitize: test-asan test-tsan

# The C++ tests, in one of CMake's presets.
test-%: build-%
	ctest --preset $* --parallel 2

build-%: build/packages.ready
	cmake --preset $* --log-level=WARNING >/dev/null
	cmake --build --preset $*

lint: setup build/programs/.specs
	@$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	build/programs/bin/actionlint .github/workflows/*.yml
	$(BIN)/python tools/check_layers.py
	$(BIN)/python tools/tidy.py

format: $(VENV)/.ready
	@$(BIN)/clang-format -i $(CXX_FILES)
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

fuzz: build-asan $(VENV)/.ready
	$(BIN)/python tests/fuzz/run.py $(FUZZ_SECONDS)

# Hypothesis takes constants from the source, so its seeded examples change with the code.
properties: setup
	$(BIN)/pytest -m hypothesis --hypothesis-profile=long --timeout=3600

accuracy: setup
	tools/install-packages.sh dataset-fashion-mnist
	$(BIN)/python tools/fetch_models.py distilbert/distilbert-base-uncased
	$(BIN)/python benchmarks/accuracy.py $(if $(FLOWERS),--flowers "$$FLOWERS") $(if $(SST2),--sst2 "$$SST2")
	$(BIN)/python benchmarks/stream_accuracy.py

race: setup
	$(BIN)/python benchmarks/race/run.py $(if $(DATA),"$$DATA") --chart build/race.svg
	$(BIN)/python benchmarks/race/formats.py $(if $(DATA),"$$DATA")
	$(BIN)/python benchmarks/race/wordpiece.py $(if $(TEXT),"$$TEXT")
	$(BIN)/python benchmarks/race/tokenizing.py
	$(BIN)/python benchmarks/race/language.py
	$(BIN)/python benchmarks/race/speech.py $(if $(SPEECH),"$$SPEECH")

bench: setup build/programs/.specs
	$(BIN)/python benchmarks/images.py $(if $(DATA),"$$DATA")
	$(BIN)/python benchmarks/scaling.py $(if $(DATA),"$$DATA")
	$(BIN)/python benchmarks/locks.py $(if $(DATA),"$$DATA")
	$(BIN)/python benchmarks/host.py $(if $(DATA),"$$DATA")
	$(BIN)/python benchmarks/recipes.py $(if $(DATA),"$$DATA")
	$(BIN)/python benchmarks/vision.py $(if $(DATA),"$$DATA")
	$(BIN)/python benchmarks/shards.py $(if $(DATA),"$$DATA")
	$(BIN)/python benchmarks/text.py $(if $(TEXT),"$$TEXT")
	$(BIN)/python benchmarks/adapters.py $(if $(DATA),"$$DATA")
	$(BIN)/python benchmarks/gpu.py $(if $(DATA),"$$DATA")
	$(ISOLATED) $(BIN)/python benchmarks/remote.py $(if $(DATA),"$$DATA")
	$(ISOLATED) $(BIN)/python benchmarks/stream_race.py $(if $(DATA),"$$DATA")
	$(ISOLATED) $(BIN)/python benchmarks/stream_scale.py
	$(ISOLATED) $(BIN)/python benchmarks/driver.py
	$(BIN)/python benchmarks/lanes.py
	build/release/benchmarks/order_benchmark
