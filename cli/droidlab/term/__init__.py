"""The staff's side of an assignment: grading a class, marking it, and the gradebook."""
