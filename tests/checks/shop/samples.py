from droidlab_check import wrong


@wrong("Join the points.")
def chart(x, y):
    plt.scatter(x, y)


# `throws` keeps its marks, with the solution's generator in place of this.
@wrong(says="Return a generator.")
def dice():
    return 6


wrong("Sort by price.", cell="ranked = sales")
