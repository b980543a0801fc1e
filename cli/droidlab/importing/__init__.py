"""`droidlab new --from`: converting once, into an assignment's ordinary files.

`nbgrader_source.py` and `otter_master.py` each read a notebook into a `Draft`. `names.py` says
whose each name in a test is, and `trial.py` runs the tests to find where each can run. `lesson.py`,
`checks.py` and `libraries.py` write the files, and `converting.py` drives them all.
"""
