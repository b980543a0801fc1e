"""The upload server: its database, its students and its pages."""
