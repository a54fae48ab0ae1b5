"""Bytes to payloads. A framer knows no format: it finds where each JSON document ends."""
