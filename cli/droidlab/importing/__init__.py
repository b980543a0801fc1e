"""`droidlab new --from`: converting once, into an assignment's ordinary files.

`nbgrader_source.py` and `otter_master.py` each read a notebook into a `Draft`. `lesson.py`,
`checks.py` and `extras.py` write a draft's files, and `converting.py` drives them all.
"""
