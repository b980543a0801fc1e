from droidlab_check import wrong


@wrong("That is the sum of the squares. Take their mean.")
def mean_squared_error(truth, guesses):
    return ((truth - guesses) ** 2).sum()
