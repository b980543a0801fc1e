def residuals(weights, features, targets):
    return features @ weights - targets
