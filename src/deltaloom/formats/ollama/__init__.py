"""The `ollama` format."""
