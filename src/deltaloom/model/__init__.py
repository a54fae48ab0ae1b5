"""The data that users hold: messages, parts, events, completions and errors."""
