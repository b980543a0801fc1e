"""`droidlab gradebook`: one total for each student."""
