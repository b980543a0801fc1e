"""Robot Exercise 4: eigenfaces, then mask classifiers."""
