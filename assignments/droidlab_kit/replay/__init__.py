"""How a handout checks answers without the solution: by what a release recorded of it."""
