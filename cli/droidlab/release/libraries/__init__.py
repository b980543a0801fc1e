"""Step 3: the versions of the libraries that the container and the handout get."""
