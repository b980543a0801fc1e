"""Step 3: the data, the secret that splits it, and the record that keeps both unchanged."""
