"""Step 6: grading the solution and the sample answers, to prove the checks."""
