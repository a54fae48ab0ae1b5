PYTHON ?= python3
TOOLS := $(CURDIR)/.interop
UNIT := tests --ignore tests/corpus --ignore tests/interop

.PHONY: demo test lint corpus interop versions bench fuzz
.PRECIOUS: .venv-%/ready

# One environment for each set of extras, so that `make demo` installs only the package.
EXTRAS_test := [test]
EXTRAS_lint := [lint]
EXTRAS_interop := [test,interop]
EXTRAS_bench := [bench]
EXTRAS_fuzz := [test,fuzz]

.venv-%/ready: pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/pip install --quiet --editable '.$(EXTRAS_$*)'
	touch $@

demo: .venv-demo/ready
	.venv-demo/bin/deltaloom --demo

test: .venv-test/ready
	.venv-test/bin/pytest $(UNIT)

lint: .venv-lint/ready
	.venv-lint/bin/ruff check .
	.venv-lint/bin/ruff format --check .
	.venv-lint/bin/mypy
	.venv-lint/bin/lint-imports

corpus: .venv-test/ready
	.venv-test/bin/pytest tests/corpus

interop: .venv-interop/ready $(TOOLS)/model.gguf tests/interop/js/node_modules
	PATH="$$PATH:$(TOOLS)/servers/bin" DELTALOOM_MODEL=$(TOOLS)/model.gguf \
		.venv-interop/bin/pytest tests/interop

$(TOOLS)/servers:
	micromamba create --quiet --yes --prefix $@ -c conda-forge 'llama.cpp=*=cpu*' redis-server

$(TOOLS)/model.gguf: | .venv-interop/ready $(TOOLS)/servers
	.venv-interop/bin/python -m tests.interop.build_model $(TOOLS)/full.gguf
	$(TOOLS)/servers/bin/llama-quantize $(TOOLS)/full.gguf $@ Q8_0 1 > /dev/null 2>&1
	rm $(TOOLS)/full.gguf

tests/interop/js/node_modules: tests/interop/js/package.json
	cd tests/interop/js && npm install --silent --no-package-lock && touch node_modules

$(TOOLS)/python3.13:
	micromamba create --quiet --yes --prefix $@ -c conda-forge python=3.13

# The lowest versions are read from pyproject.toml, so the two cannot drift apart.
LOWEST := import tomllib; project = tomllib.load(open("pyproject.toml", "rb"))["project"]; \
	print(*(wanted.replace(">=", "==") for wanted in project["dependencies"]))

versions: $(TOOLS)/python3.13 .venv-lowest/ready
	$(MAKE) .venv-newest/ready PYTHON=$(TOOLS)/python3.13/bin/python EXTRAS_newest='[test]'
	.venv-newest/bin/pytest $(UNIT)
	.venv-lowest/bin/pip install --quiet --editable '.[test]' $$(.venv-lowest/bin/python -c '$(LOWEST)')
	.venv-lowest/bin/pytest $(UNIT)

bench: .venv-bench/ready
	.venv-bench/bin/python -m compileall -q src
	PATH="$$PATH:$(TOOLS)/servers/bin" .venv-bench/bin/python -m benchmarks $(SUITES)

fuzz: .venv-fuzz/ready
	.venv-fuzz/bin/python -m tests.fuzz -max_total_time=300
