"""Reading a student's code without running it: cells, statements, and what an answer needs."""
