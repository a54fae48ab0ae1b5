"""The `bedrock` format."""
