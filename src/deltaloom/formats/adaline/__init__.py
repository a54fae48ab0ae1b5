"""The `adaline` format."""
