"""The `cohere` format."""
