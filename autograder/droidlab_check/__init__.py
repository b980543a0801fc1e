"""The API that checks are written with."""
