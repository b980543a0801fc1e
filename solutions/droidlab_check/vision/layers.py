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
NORMALISATION = "BatchNormalization"


@dataclass(frozen=True)
class Layer:
    kind: str
    """Conv2D, MaxPooling2D, Flatten, Dense, BatchNormalization or Dropout."""
    width: int = 0
    """Filters or units."""
    size: int = 0
    """The side of the kernel or the pooling window."""
    stride: int = 1
    activation: str = "linear"
    padding: str = ""
    """Either "same" or "valid". Left empty, both are right."""
    rate: float = 0.0
    """The share of values that dropout sets to zero."""


def describe_layers(model: Any) -> list[dict[str, Any]]:
    """One record per layer, with activation layers folded into the layer that they follow."""
    records: list[dict[str, Any]] = []
    for layer in leaves(model):
        kind = type(layer).__name__
        activation = getattr(getattr(layer, "activation", None), "__name__", "linear")
        weighted = [
            record for record in records if record["width"] or record["kind"] == NORMALISATION
        ]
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
                    "padding": str(getattr(layer, "padding", "")),
                    "rate": round(float(getattr(layer, "rate", 0)), 6),
                    "bias": bool(getattr(layer, "use_bias", True)),
                }
            )
    return records[:_MAX_LAYERS]


def first_difference(records: list[dict[str, Any]], wanted: Sequence[Layer]) -> str | None:
    """Where the layers that `describe_layers` gave first depart from those wanted, in words."""
    records = list(records)
    for i, layer in enumerate(wanted[: len(records)]):
        kinds = [str(record.get("kind"))[:40] for record in records[i : i + 2]]
        if sorted(kinds) == ["Dropout", "Flatten"] and kinds[1] == layer.kind:
            # Their order does not affect the output, so do not report it.
            records[i : i + 2] = records[i + 1], records[i]
        elif kinds[0] != layer.kind:
            return f"Layer {i + 1} is {kinds[0]}; the handout asks for {layer.kind} there."
        record = records[i]
        # The activation may have been put after a batch normalisation that follows this layer.
        late = records[i + 1].get("activation") if kinds[1:] == [NORMALISATION] else None
        lacks_activation = record.get("activation") == "linear" and layer.activation != "linear"
        if lacks_activation and late == layer.activation:
            if [later.kind for later in wanted[i + 1 : i + 2]] == [NORMALISATION]:
                return (
                    f"Layer {i + 1}'s {late} comes after the batch normalisation; "
                    "the handout asks for it before."
                )
            record = record | {"activation": late}
        if difference := _difference(record, layer):
            return f"Layer {i + 1} has {difference}."
    if len(records) != len(wanted):
        return f"The network has {len(records)} layers; the handout asks for {len(wanted)}."
    return None


def _difference(record: dict[str, Any], layer: Layer) -> str | None:
    wording = {
        "width": "{} filter(s)" if layer.size else "{} unit(s)",
        "size": "a window of size {}",
        "stride": "stride {}",
        "activation": "activation {}",
        "rate": "rate {}",
    } | ({"padding": "padding {}"} if layer.padding else {})
    for key, phrase in wording.items():
        if record.get(key) != (asked := getattr(layer, key)):
            got = phrase.format(str(record.get(key))[:40])
            got = got.replace("activation linear", "no activation")
            return f"{got}; the handout asks for {'none' if asked == 'linear' else asked}"
    return None if record.get("bias") else "no bias; leave `use_bias` on"


def leaves(model: Any) -> Iterator[Any]:
    """The model's layers in order, with nested models opened up."""
    for part in getattr(model, "operations", None) or getattr(model, "layers", []):
        yield from leaves(part) if hasattr(part, "layers") else [part]


def _side(sides: Sequence[int]) -> int | str:
    return int(sides[0]) if len(set(sides)) == 1 else "×".join(map(str, sides))
