from droidlab_check import right, wrong


@wrong("That is the median. Use the mean.")
class Scaler:
    def fit(self, table):
        self.mean_ = table.median()
        return self


@wrong("The weight belongs to the first.")
def blend(first, second, weight):
    return (1 - weight) * first + weight * second


@wrong("That is the circumference.", file="shapes/circle.py")
def area(radius):
    return TURN * radius


wrong("Those are the lightest.", cell='heaviest = animals.groupby("kind").weight.min()')
wrong(says="elbow", cell="best_k = 4")
right(cell="best_k = len(set(animals.kind))")
