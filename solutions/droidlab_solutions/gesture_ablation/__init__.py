"""Which choices matter? Comparing small networks on the Cambridge hand gestures."""
