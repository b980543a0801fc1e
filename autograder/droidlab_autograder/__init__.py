"""Grading: intake, then a confined run, then judgement, then results.json."""
