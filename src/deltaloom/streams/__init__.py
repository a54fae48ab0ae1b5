"""The async and sync drivers, and the sources that they read."""
