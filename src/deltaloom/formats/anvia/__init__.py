"""The `anvia` format."""
