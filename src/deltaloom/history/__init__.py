"""Conversations: roles, capabilities, and what all request writers share."""
