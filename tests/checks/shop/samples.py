from droidlab_check import wrong


@wrong("Join the points.")
def chart(x, y):
    plt.scatter(x, y)


wrong("Sort by price.", cell="ranked = sales")
