PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
STUBS ?= service
PYTEST := $(BIN)/python -m pytest --numprocesses auto --dist loadfile

.PHONY: setup serve demo data test test-all lint protos bench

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

test: data
	$(PYTEST) -m 'not full'

test-all: test
	$(PYTEST) -m full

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
