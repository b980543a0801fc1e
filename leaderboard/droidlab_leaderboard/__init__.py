"""Final standings, the prize audit and the upload server."""
