"""Per assignment: its solutions, lesson, checks and sample answers. Never handed out."""
