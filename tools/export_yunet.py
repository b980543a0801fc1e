"""Write the kit's `yunet.onnx` from the weights in `yuface`, the package of YuNet's makers.

    pip install onnx yuface==2023.5.1      (Linux, Python 3.11)
    python tools/export_yunet.py PHOTO...

That package compiles its weights into a native library, which Colab's Python cannot install.
Laid out as ONNX, the same weights run in `cv2.FaceDetectorYN`. Nothing is written unless both
find the same faces in the photos.
"""

import ctypes
import sys
from pathlib import Path

import cv2
import numpy as np
import yuface
from onnx import NodeProto, TensorProto, helper, numpy_helper

TARGET = Path(__file__).parents[1] / "solutions/droidlab_kit/yunet/yunet.onnx"
LIBRARY = ctypes.CDLL(str(Path(yuface.__file__).with_name("libfacedetection.so")))
HEADS = {"cls": 1, "obj": 1, "bbox": 4, "kps": 10}

nodes: list[NodeProto] = []
constants: list[TensorProto] = []


def stored(name: str, *shape: int) -> np.ndarray:
    return np.array((ctypes.c_float * int(np.prod(shape))).in_dll(LIBRARY, name)).reshape(shape)


def constant(value: np.ndarray) -> str:
    constants.append(numpy_helper.from_array(value, f"constant{len(constants)}"))
    return constants[-1].name


def node(kind: str, *inputs: str, output: str = "", **attributes: object) -> str:
    output = output or f"node{len(nodes)}"
    nodes.append(helper.make_node(kind, inputs, [output], **attributes))
    return output


def convolve(x: str, name: str, weights: np.ndarray, **attributes: object) -> str:
    side = weights.shape[-1]
    arrays = constant(weights), constant(stored(f"{name}_bias", len(weights)))
    return node("Conv", x, *arrays, kernel_shape=[side] * 2, pads=[side // 2] * 4, **attributes)


def separable(x: str, name: str, before: int, after: int) -> str:
    x = convolve(x, f"{name}_pw", stored(f"{name}_pw_weight", after, before, 1, 1))
    depthwise = stored(f"{name}_dw_weight", 3, 3, 1, after).transpose(3, 2, 0, 1)
    return convolve(x, f"{name}_dw", depthwise, group=after)


def stage(x: str, number: int, before: int, after: int) -> str:
    x = node("Relu", separable(x, f"backbone__model{number}_dp1", before, before))
    return node("Relu", separable(x, f"backbone__model{number}_dp2", before, after))


def pool(x: str) -> str:
    return node("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])


def build() -> bytes:
    first = stored("backbone__model0_pw_weight", 16, 32)[:, :27].reshape(16, 3, 3, 3)
    first = first.transpose(0, 3, 1, 2)
    x = node("Relu", convolve("input", "backbone__model0_pw", first, strides=[2, 2]))
    x = pool(node("Relu", separable(x, "backbone__model0_dp", 16, 16)))
    levels = [stage(stage(x, 1, 16, 32), 2, 32, 64)]
    for number in (3, 4, 5):
        levels.append(stage(pool(levels[-1]), number, 64, 64))

    outputs, coarser = [], None
    for level in (2, 1, 0):
        x = levels[level + 1]
        if coarser:
            twice = constant(np.array([1, 1, 2, 2], np.float32))
            rule = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
            x = node("Add", x, node("Resize", coarser, "", twice, mode="nearest", **rule))
        coarser = node("Relu", separable(x, f"neck__lateral_convs__{level}", 64, 64))
        for head, width in HEADS.items():
            y = separable(coarser, f"bbox_head__multi_level_{head}__{level}", 64, width)
            y = node("Transpose", node("Sigmoid", y) if width == 1 else y, perm=[0, 2, 3, 1])
            name = node(
                "Reshape", y, constant(np.array([1, -1, width])), output=f"{head}_{8 << level}"
            )
            outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, name, width]))
    picture = helper.make_tensor_value_info("input", TensorProto.FLOAT, [1, 3, "height", "width"])
    graph = helper.make_graph(nodes, "yunet", [picture], outputs, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
    return model.SerializeToString()


def largest_disagreement(model: bytes, photo: str) -> float:
    """In pixels, over the faces that the makers' own code is sure of."""
    picture = cv2.resize(cv2.imread(photo), (640, 480))
    buffers = np.frombuffer(model, np.uint8), np.empty(0, np.uint8)
    ours = cv2.FaceDetectorYN.create("onnx", *buffers, (640, 480), 0.5, 0.5).detect(picture)[1]
    theirs = yuface.detect(picture, 0.7)[1].astype(np.int16)
    return max((np.abs(ours[:, :4] - box).max(axis=1).min() for box in theirs), default=0.0)


if __name__ == "__main__":
    exported = build()
    worst = max(largest_disagreement(exported, photo) for photo in sys.argv[1:])
    # The makers' code cuts its boxes down to whole pixels.
    if not 0 < worst < 1.5:
        sys.exit(f"The boxes differ by {worst:.2f} px (0 means that no photo had a face).")
    TARGET.write_bytes(exported)
    print(f"Wrote {TARGET}; the boxes differ by at most {worst:.2f} px.")
