"""What the gradebook and the leaderboard both read: people, submissions, deadlines and CSV."""
