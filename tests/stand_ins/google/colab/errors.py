class Error(Exception):
    """The base of Colab's own errors."""
