"""What to tell a student whose file does not hold an array."""

import re

_HOW = "Save a list or a numpy array with pickle.dump(values, file)."
_MODEL = (
    "The file holds a model, not its results. Save what the model predicts, for example "
    "model.predict(...), with pickle.dump(values, file)."
)
_TENSOR = "The file holds a {} tensor. Turn it into an array with {} and save that."
DICT = f"The file holds a dict. Take the values out of it. {_HOW}"
SET = f"The file holds a set, which has no order. {_HOW}"
NONE = f"The file holds None where a value should be; a function may lack its `return`. {_HOW}"
LONG_TEXT = f"The file holds bytes or long text, not numbers. {_HOW}"
MUCH_TEXT = f"The file holds a great deal of text. {_HOW}"
OTHER_DTYPE = f"The file holds an array of something other than numbers or short words. {_HOW}"
RAGGED = f"The file holds rows of different lengths, which do not make one array. {_HOW}"
TOO_DEEP = f"The file holds lists nested more than {{}} deep. {_HOW}"
OBJECT = f"The file holds a Python object or function, not its values. {_HOW}"
CUT_SHORT = (
    "The file is cut short. Write it inside `with open(name, 'wb') as file:` so that it is closed, "
    "and let the download finish."
)
DAMAGED = f"The file is damaged, or is not a pickle. {_HOW}"
SEVERAL = (
    "The file holds several pickles, one after another. Open it with 'wb', not 'ab', and call "
    "pickle.dump once, on all the values."
)
TOO_MANY = "The file holds far more than was asked for (over {:,} values)."
TOO_INTRICATE = (
    "The file holds too many separate Python objects. Check what you saved, and save it as one "
    "array: np.array(values)."
)
BY_OPCODE = {"EMPTY_DICT": DICT, "DICT": DICT, "EMPTY_SET": SET}
_BY_PACKAGE = {
    "keras|tf_keras|keras_hub|sklearn|xgboost|lightgbm|timm|torchvision|transformers": _MODEL,
    r"torch\.nn|tensorflow\.python\.keras": _MODEL,
    "tensorflow": _TENSOR.format("TensorFlow", ".numpy()"),
    "torch": _TENSOR.format("PyTorch", ".detach().cpu().numpy()"),
    "jax": _TENSOR.format("JAX", "np.asarray(...)"),
    "pandas": "The file holds a pandas object. Turn it into an array with .to_numpy(); save that.",
    "joblib": f"The file was written by joblib. {_HOW}",
    r"collections\.(OrderedDict|defaultdict|Counter)": DICT,
}
_BY_FIRST_BYTES = {
    rb"\s*\Z": "The file is empty. Write it inside `with open(name, 'wb') as file:`, using "
    "pickle.dump(values, file).",
    rb"(\xef\xbb\xbf)?\s*<": "The file is a web page (HTML): a link to the file was saved in its "
    "place. Download the file itself.",
    rb"PK\x03\x04": f"The file is a zip, as model.save, torch.save and np.savez write. {_HOW}",
    rb"\x89HDF": _MODEL,
    rb"\x1f\x8b|BZh|\xfd7zXZ|x\x9c|x\^": f"The file is compressed. {_HOW}",
    rb"(?!\x80|\x93NUMPY|[\](})]|c[\w.]+\n[\w.]+\n|[GJKMX]|N\.|[FILV].*\n[.p])": (
        f"The file is text or some other format, not a pickle. {_HOW}"
    ),
}


def for_first_bytes(start: bytes) -> str | None:
    """None if the file starts as a pickle or a .npy file does."""
    return next((text for form, text in _BY_FIRST_BYTES.items() if re.match(form, start)), None)


def for_name(full_name: str) -> str:
    """For a file that names this class or function."""
    for packages, message in _BY_PACKAGE.items():
        if re.match(rf"({packages})\b", full_name):
            return message
    return (
        f"The file holds a Python object or function ({full_name[:80]!a}), not its values. {_HOW}"
    )
