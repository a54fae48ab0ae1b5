"""The `events` format."""
