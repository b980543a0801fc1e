from droidlab_check import right, wrong


@wrong("That is the sum of the squares. Take their mean.", of="Ridge")
def loss(self, features, targets):
    errors = features @ self.weights - targets
    return errors @ errors + self.penalty * self.weights @ self.weights


@wrong("The penalty has a gradient too.", of="Ridge")
def gradient(self, features, targets):
    return 2 * features.T @ (features @ self.weights - targets) / len(targets)


@right(of="Ridge")
def gradient(self, features, targets):
    errors = residuals(self.weights, features, targets)
    return list(2 * ((features * errors[:, None]).mean(axis=0) + self.penalty * self.weights))
