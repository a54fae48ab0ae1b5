"""The `gemini-interactions` format."""
