from . import TURN


def area(radius):
    ### BEGIN SOLUTION
    return TURN / 2 * radius**2
    ### END SOLUTION
