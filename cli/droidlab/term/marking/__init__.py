"""`droidlab mark`: pages on which staff mark one question across the class."""
