from droidlab_check import wrong


@wrong("That adds 2.")
def shift(values):
    return values + 2
