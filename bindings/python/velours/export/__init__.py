"""Converts a model from elsewhere: `python -m velours.export --help`."""
