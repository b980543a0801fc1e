from .errors import residuals


class Ridge:
    def __init__(self, weights, penalty):
        self.weights, self.penalty = weights, penalty

    def loss(self, features, targets):
        """The mean squared residual, plus the penalty times the weights' squared length."""
        ### BEGIN SOLUTION
        errors = residuals(self.weights, features, targets)
        return (errors**2).mean() + self.penalty * self.weights @ self.weights
        ### END SOLUTION

    def gradient(self, features, targets):
        """Of the loss, with respect to the weights."""
        ### BEGIN SOLUTION
        errors = residuals(self.weights, features, targets)
        return 2 * features.T @ errors / len(errors) + 2 * self.penalty * self.weights
        ### END SOLUTION
