"""Coverage-guided fuzzing, which needs atheris: python -m tests.fuzz -max_total_time=300"""

import random
import sys

import atheris

with atheris.instrument_imports(include=["deltaloom"]):
    from tests import mutation, support

SEEDS = mutation.seed_streams()


def fuzz(data):
    source = atheris.FuzzedDataProvider(data)
    mode, stream = (
        source.ConsumeIntInRange(0, 4),
        SEEDS[source.ConsumeIntInRange(0, len(SEEDS) - 1)],
    )
    place, rest = source.ConsumeIntInRange(0, len(stream)), source.ConsumeBytes(len(data))
    if mode == 0:
        stream = rest
    elif mode == 1:
        stream = stream[:place] + rest + stream[place:]
    elif mode == 2:  # for the partial parser
        pieces = support.split(rest.decode("latin-1"), place, 5)
        stream = support.sse(*(support.fragment(piece, id="c", name="f") for piece in pieces))
    else:
        stream = mutation.mutate_payloads(stream, random.Random(rest))
    mutation.check_survives(stream, place)


if __name__ == "__main__":
    atheris.Setup(sys.argv, fuzz)
    atheris.Fuzz()
