"""Building a release: notebooks, handout, reference run, autograder, and their proof."""
