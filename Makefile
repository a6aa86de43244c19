PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
STUBS ?= service
# One more than the cores, since many tests wait. tests/conftest.py puts the long files first.
WORKERS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
PYTEST = $(BIN)/python -m pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder

# With it, each of the many processes that tests start would compile its modules anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup serve demo data kernels test test-all lint protos bench

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

serve: setup
	$(BIN)/faceward serve --http 127.0.0.1:8080

demo: setup
	$(BIN)/faceward demo

data: setup
	$(BIN)/python -m tools.testbed.data

kernels: data
	$(BIN)/python -m compileall -q -j 0 service storage tools
	$(BIN)/python -m tools.testbed.kernels

test: kernels
	$(PYTEST) -m 'not full'

test-all: kernels
	$(PYTEST)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint protos

protos: setup
	PATH="$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc --proto_path=protos \
		--python_out=$(STUBS) --grpc_python_out=$(STUBS) \
		--mypy_out=quiet:$(STUBS) --mypy_grpc_out=quiet,only_sync:$(STUBS) protos/faceward/v1/*.proto
	find $(STUBS)/faceward/v1 -name '*_pb2_grpc.py*' ! -name 'service_*' -delete

bench: data
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[bench]'
	$(BIN)/python -m benchmarks $(FACES)
