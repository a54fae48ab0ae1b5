import os
import subprocess
import sys

import pytest

from tests.documents import ROOT


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_runs_when_installed_outside_the_checkout(tmp_path, origin):
    def run(*command):
        env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True)

    run(sys.executable, "-m", "venv", "env")
    if origin == "wheel":
        run("env/bin/pip", "wheel", "--quiet", "--no-deps", ROOT)
    package = next(tmp_path.glob("*.whl")) if origin == "wheel" else f"git+{ROOT.as_uri()}"
    run("env/bin/pip", "install", "--quiet", package)
    assert "Sourdough" in run("env/bin/deltaloom", "--demo")
    assert list(tmp_path.glob("env/lib/*/site-packages/deltaloom/py.typed"))
