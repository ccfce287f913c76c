PYTHON ?= python3
BIN := .venv/bin
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)
export PATH := $(PATH):/usr/sbin
# Packages are installed uncompiled, and only the modules that get used are compiled and kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint programs lock

# The model is kept for the next run, unless it is trained in some other way.
demo: .venv/.demo-sources
	$(BIN)/rimsight demo $(if $(filter --steps% --weights%,$(ARGS)),,--model .venv/demo-hub.rsm) $(ARGS)

.venv/.demo-sources: .venv/.ready $(shell find edge export -name '*.py')
	rm -f .venv/demo-hub.rsm
	touch $@

# One thread for each worker: idle BLAS and OpenMP threads spin, and starve the other workers.
test:
	$(MAKE) --jobs 2 lint programs
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist worksteal $(ARGS)

test-slow: .venv/.ready programs
	$(BIN)/pytest -m slow $(ARGS)

lint: .venv/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests use a real broker, a real browser and a real RTSP server. Debian does not have the last.
# promtool is only unpacked, since its package would start a server.
programs:
	@missing=$$(for name in mosquitto chromium gcc shellcheck; do command -v $$name >/dev/null || echo $$name; done); \
	[ -z "$$missing" ] || { $(AS_ROOT) apt-get update -qq && \
		$(AS_ROOT) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $$missing; }
	@command -v promtool >/dev/null || [ -x .venv/promtool/promtool ] || \
		(mkdir -p .venv/promtool && cd .venv/promtool && apt-get download -qq prometheus && \
		dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x --strip-components 3 ./usr/bin/promtool && \
		rm prometheus_*.deb) || echo "The tests of the alert rules will be skipped: install promtool."
	@command -v mediamtx >/dev/null || [ -x .venv/mediamtx/bin/mediamtx ] || \
		micromamba create -q -y -p $(CURDIR)/.venv/mediamtx -c conda-forge mediamtx || \
		echo "The RTSP tests will be skipped: install mediamtx, or micromamba."

.venv/.ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
	touch $@

# Pins what is installed now. torch pins its own CUDA libraries.
lock:
	$(BIN)/pip freeze --exclude-editable | grep -viE '^(nvidia-|cuda-|triton)' > constraints.txt
