import torch
from torch import nn


class GestureNet(nn.Module):
    """Maps images of shape (n, 1, 32, 32) to three scores each, with no softmax."""

    def __init__(self) -> None:
        super().__init__()
        ### BEGIN SOLUTION
        self.layers = nn.Sequential(
            *(nn.Conv2d(1, 16, 5, padding="same"), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Conv2d(16, 32, 5, padding="same"), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Flatten(), nn.Dropout(0.25), nn.Linear(32 * 8 * 8, 3)),
        )
        ### END SOLUTION

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        ### BEGIN SOLUTION
        return self.layers(images)
        ### END SOLUTION


def train_step(model, optimizer, images: torch.Tensor, labels: torch.Tensor) -> float:
    """Update the model once on this batch, in training mode. Return its mean cross-entropy."""
    ### BEGIN SOLUTION
    model.train()
    optimizer.zero_grad()
    loss = nn.functional.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
    return loss.item()
    ### END SOLUTION


def predict(model, images: torch.Tensor) -> torch.Tensor:
    """The class number with the highest score, for each image."""
    ### BEGIN SOLUTION
    model.eval()
    with torch.no_grad():
        return model(images).argmax(dim=1)
    ### END SOLUTION
