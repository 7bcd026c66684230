"""Stored models. docs/saving.md gives the format."""
