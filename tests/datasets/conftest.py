import io
import zipfile

import pytest
from PIL import Image


@pytest.fixture(scope="session")
def encode():
    def encode(image, kind="PNG", **options):
        stream = io.BytesIO()
        Image.fromarray(image).save(stream, kind, **options)
        return stream.getvalue()

    return encode


@pytest.fixture(scope="session")
def voc_xml():
    def voc_xml(boxes, head=""):
        objects = "".join(
            f"<object><name>{label}</name><bndbox><xmin>{left}</xmin><ymin>{top}</ymin>"
            f"<xmax>{right}</xmax><ymax>{bottom}</ymax></bndbox></object>"
            for left, top, right, bottom, label in boxes
        )
        return f"\n<annotation>{head}{objects}</annotation>".encode()

    return voc_xml


@pytest.fixture(scope="session")
def write():
    """Writes {name: bytes} as a zip if the path ends in .zip, and otherwise as a folder."""

    def write(path, files):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".zip":
            with zipfile.ZipFile(path, "w") as archive:
                for name, content in files.items():
                    archive.writestr(name, content)
        else:
            for name, content in files.items():
                (path / name).parent.mkdir(parents=True, exist_ok=True)
                (path / name).write_bytes(content)
        return path

    return write
