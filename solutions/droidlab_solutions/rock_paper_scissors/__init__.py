"""Rock, paper, scissors: augmentation, and a change of background."""
