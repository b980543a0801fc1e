import torch
from torch import nn

from droidlab_check import right, wrong


@right(of="Block")
def __init__(self):
    nn.Module.__init__(self)
    self.second, self.v, self.first, self.k, self.q = (nn.Linear(8, 8) for _ in range(5))
    self.norm = nn.LayerNorm(8)


@right(of="Block")
def forward(self, x):
    values, keys, queries = self.q(x), self.first(x), self.v(x)
    x = self.norm(torch.einsum("bid,bjd->bij", queries, keys).softmax(-1) @ values + x)
    return self.k(self.second(x).clamp(min=0))


@right
class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.shift, self.scale = nn.Parameter(torch.zeros(8)), nn.Parameter(torch.ones(8))
        self.head = nn.Sequential(nn.Linear(8, 8), nn.ReLU(), nn.Linear(8, 8))
        self.maps = nn.ModuleList(nn.Linear(8, 8) for _ in range(3))

    def forward(self, x):
        k, v, q = (layer(x) for layer in self.maps)
        x = x + nn.functional.scaled_dot_product_attention(q, k, v, scale=1)
        x = (x - x.mean(-1, True)) / (x.var(-1, correction=0, keepdim=True) + 1e-5).sqrt()
        return self.head(x * self.scale + self.shift)


@right(of="Twins")
def __init__(self):
    nn.Module.__init__(self)
    self.a1, self.b1, self.b2, self.a2 = (nn.Linear(8, 8) for _ in range(4))


@wrong("One layer is used twice.", of="Block")
def forward(self, x):
    x = self.norm(x + (self.q(x) @ self.k(x).mT).softmax(-1) @ self.v(x))
    return self.first(self.first(x).relu())


@wrong("The softmax is over the keys.", of="Block")
def forward(self, x):
    x = self.norm(x + (self.q(x) @ self.k(x).mT).softmax(-2) @ self.v(x))
    return self.second(self.first(x).relu())


@wrong("The ReLU goes between the layers.", of="Block")
def forward(self, x):
    x = self.norm(x + (self.q(x) @ self.k(x).mT).softmax(-1) @ self.v(x))
    return self.second(self.first(x)).relu()
