"""The state machine. Only this package changes a message or emits an event."""
