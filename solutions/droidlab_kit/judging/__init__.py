"""The name under which released notebooks import `run_pipeline`."""
