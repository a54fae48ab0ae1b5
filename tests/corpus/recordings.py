"""Real providers' streams, read in place from the folder in DELTALOOM_CORPUS."""

import os
from pathlib import Path

import pytest

from tests.support import expected_of, streams_in

FOLDER = os.environ.get("DELTALOOM_CORPUS")
RECORDINGS = streams_in(Path(FOLDER, "recorded")) if FOLDER else []
COMPLETE = [path for path in RECORDINGS if expected_of(path)["outcome"] == "complete"]


def each(paths):
    """With no corpus there are no cases, which pytest reports as a skip."""
    return pytest.mark.parametrize(
        "path", paths, ids=lambda path: f"{path.parent.name}/{path.stem}"
    )
