"""Putting a Keras model's layers into words, beside a specification."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

_ACTIVATION_LAYERS = {
    "ReLU": "relu",
    "Softmax": "softmax",
    "Relu": "relu",
    "LeakyReLU": "leaky_relu",
}
_MAX_LAYERS = 60


@dataclass(frozen=True)
class Layer:
    kind: str
    width: int = 0
    """Filters or units."""
    size: int = 0
    """The side of the kernel or the pooling window."""
    stride: int = 1
    activation: str = "linear"


def describe_layers(model: Any) -> list[dict[str, Any]]:
    """One record per layer, with activation layers folded into the layer that they follow."""
    records: list[dict[str, Any]] = []
    for layer in _leaves(model):
        kind = type(layer).__name__
        activation = getattr(getattr(layer, "activation", None), "__name__", "linear")
        weighted = [record for record in records if record["width"]]
        if weighted and (kind == "Activation" or kind in _ACTIVATION_LAYERS):
            weighted[-1]["activation"] = _ACTIVATION_LAYERS.get(kind, activation)
        elif kind not in ("InputLayer", "Identity"):
            size = getattr(layer, "kernel_size", None) or getattr(layer, "pool_size", (0, 0))
            records.append(
                {
                    "kind": "Flatten" if kind == "Reshape" else kind,
                    "width": int(getattr(layer, "filters", 0) or getattr(layer, "units", 0)),
                    "size": _side(size),
                    "stride": _side(getattr(layer, "strides", (1, 1))),
                    "activation": activation,
                    "bias": bool(getattr(layer, "use_bias", True)),
                    "dtype": str(getattr(layer, "compute_dtype", "")),
                }
            )
    return records[:_MAX_LAYERS]


def first_difference(records: list[dict[str, Any]], wanted: Sequence[Layer]) -> str | None:
    for number, (record, layer) in enumerate(zip(records, wanted, strict=False), start=1):
        kind = str(record.get("kind"))[:40]
        if kind != layer.kind:
            return f"Layer {number} is {kind}; the handout asks for {layer.kind} there."
        wording = {
            "width": "{} filter(s)" if layer.size else "{} unit(s)",
            "size": "a window of size {}",
            "stride": "stride {}",
            "activation": "activation {}",
        }
        for key, phrase in wording.items():
            if record.get(key) != getattr(layer, key):
                got = phrase.format(str(record.get(key))[:40]).replace(
                    "activation linear", "no activation"
                )
                return f"Layer {number} has {got}; the handout asks for {getattr(layer, key)}."
        if not record.get("bias"):
            return f"Layer {number} has no bias; leave `use_bias` on."
    if len(records) != len(wanted):
        return f"The network has {len(records)} layers; the handout asks for {len(wanted)}."
    return None


def _leaves(model: Any) -> Iterator[Any]:
    for part in getattr(model, "operations", None) or getattr(model, "layers", []):
        yield from _leaves(part) if hasattr(part, "layers") else [part]


def _side(sides: Sequence[int]) -> int | str:
    return int(sides[0]) if len(set(sides)) == 1 else "×".join(map(str, sides))
