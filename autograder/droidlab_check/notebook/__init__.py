"""A notebook's cells, the lesson's outline, and telling a blank from an attempt."""
