"""Reaching code that runs somewhere else: proxies on one side, a host on the other."""
