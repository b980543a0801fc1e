"""Step 2: the versions of the libraries that the container and the handout get."""
