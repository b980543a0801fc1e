"""`droidlab release`. `builder.py` takes one assignment through the steps, one in each folder."""
