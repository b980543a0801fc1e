"""Step 4: laying out autograder.zip and handout.zip."""
