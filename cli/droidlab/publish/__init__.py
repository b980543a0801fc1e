"""Passing finished releases on: to an nbgrader course, or to a repository for students."""
