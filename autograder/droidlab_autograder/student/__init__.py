"""Running a student's notebook in a child process, the way that Colab would."""
