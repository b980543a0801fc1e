from pathlib import Path

import torch
import torch.nn.functional as F

from droidlab_check import right, wrong


@right
def train_step(model, optimizer, images, labels):
    scores = model.train()(images)
    loss = -scores.log_softmax(dim=1)[torch.arange(len(labels)), labels].mean()
    loss.backward()
    optimizer.step()
    model.zero_grad()
    return loss


@right
def predict(model, images):
    return [int(model.eval()(image[None]).argmax()) for image in images]


@wrong("The last batch's gradients are added in. Call optimizer.zero_grad() before backward().")
def train_step(model, optimizer, images, labels):
    loss = F.cross_entropy(model.train()(images), labels)
    loss.backward()
    optimizer.step()
    return loss.item()


@wrong("The weights did not change. Call loss.backward(), and then optimizer.step().")
def train_step(model, optimizer, images, labels):
    optimizer.zero_grad()
    loss = F.cross_entropy(model.train()(images), labels)
    loss.backward()
    return loss.item()


@wrong("Cross-entropy applies the softmax itself. Give it the raw scores.")
def train_step(model, optimizer, images, labels):
    optimizer.zero_grad()
    loss = F.cross_entropy(model.train()(images).softmax(dim=1), labels)
    loss.backward()
    optimizer.step()
    return loss.item()


@wrong("The model was left in evaluation mode. Call model.train() first.")
def train_step(model, optimizer, images, labels):
    optimizer.zero_grad()
    loss = F.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
    return loss.item()


@wrong("The model is still in training mode. Call model.eval() first.")
def predict(model, images):
    return model(images).argmax(dim=1)


@wrong("Leave out the softmax: the cross-entropy applies it.", of="GestureNet")
def forward(self, images):
    return self.layers(images).softmax(dim=1)


wrong(question="weights.pt", says="cut short", edit=lambda: Path("weights.pt").write_bytes(b""))
