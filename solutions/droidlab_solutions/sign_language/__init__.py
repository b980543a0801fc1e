"""Sign language: from CSV files to an int8 model small enough for a droid."""
