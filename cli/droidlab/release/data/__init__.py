"""Step 1: the data, the secret that splits it, and the record that keeps both unchanged."""
