# Each target installs what it needs into .venv. To use an environment that is already set up,
# name its interpreter instead: make test RUN=python
PYTHON ?= python3
VENV ?= .venv
RUN ?= $(VENV)/bin/python
SHARD ?= 1/1
FIRST_ON_GPU = tests/kernels_cuda/test_launch.py

# A machine with a GPU often has the packages and no network. Then nothing is installed.
# Pure-Python wheels that it lacks are imported from the folder WHEELS.
ifneq ($(filter test-gpu bench-gpu,$(MAKECMDGOALS)),)
WHEELS ?= wheels
export PYTHONPATH := $(subst $() ,:,$(strip $(abspath . $(wildcard $(WHEELS)/*-none-any.whl)) $(PYTHONPATH)))
WANTED = numba_cuda platformdirs ml_dtypes $(if $(filter test-gpu,$(MAKECMDGOALS)),xdist scipy mpmath sklearn matplotlib tqdm,torch)
RUN := $(or $(shell PYTHONPATH="$(PYTHONPATH)" $(PYTHON) -c "import sys, importlib.util as u; all(map(u.find_spec, sys.argv[1:])) and print(sys.executable)" $(WANTED)),$(RUN))
endif
ifeq ($(RUN),$(VENV)/bin/python)
needs = $(patsubst %,$(VENV)/.has-%,$(1))
endif
# The GPU tests run on an emulator, which needs NVIDIA's compiler, and that needs Linux.
ifeq ($(shell uname -s),Linux)
CUDA = cuda
endif

.PHONY: demo test test-full test-gpu test-packages bench bench-gpu lint stubs

demo: $(call needs,demo)
	$(RUN) examples/digits.py

test: $(call needs,test mpi $(CUDA))
	$(RUN) -m pytest -n auto --dist worksteal $(ARGS)

test-full: $(call needs,test mpi $(CUDA))
	$(RUN) -m pytest -n auto --dist worksteal --full $(ARGS)

test-gpu: $(call needs,test cuda cublas)
	$(RUN) -m numbagrad info
	NUMBAGRAD_TEST_HARDWARE=1 $(RUN) -m pytest -x $(FIRST_ON_GPU)
	NUMBAGRAD_TEST_HARDWARE=1 $(RUN) -m pytest -n auto --maxprocesses 16 --dist worksteal -rs -m gpu --shard $(SHARD) $(ARGS)

test-packages:
	$(PYTHON) tools/check_packages.py $(ARGS)

bench: $(call needs,bench)
	$(RUN) -m bench $(ARGS)

bench-gpu: $(call needs,bench cuda cublas)
	$(RUN) -m numbagrad info
	$(RUN) -m bench --device gpu $(ARGS)

lint: $(call needs,lint)
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(RUN) -m mypy
	$(RUN) -c "from importlinter.cli import lint_imports_command as main; main()"

stubs: $(call needs,lint)
	$(RUN) tools/generate_stubs.py
	$(RUN) tools/api_coverage.py

.NOTPARALLEL:
.PRECIOUS: $(VENV)/pyvenv.cfg

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-%: setup.cfg | $(VENV)/pyvenv.cfg
	$(RUN) -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@
