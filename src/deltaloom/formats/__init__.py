"""One folder a format: `wire.py` is its schema, `decode.py` reads it, `request.py` writes it."""
