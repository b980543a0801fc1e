"""Tests that were notebook cells, run in the judge or in the student's process."""
