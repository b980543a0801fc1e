"""Running student code in a confined process that returns only plain data."""
