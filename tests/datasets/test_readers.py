import numpy as np
import pytest
from PIL import Image

from droidlab_check.errors import UserError
from droidlab_datasets import lfw
from droidlab_datasets.class_folders import read_class_folders
from droidlab_datasets.labels import Labels
from droidlab_datasets.tree import open_tree
from droidlab_datasets.voc import Box, read_voc

LABELS = Labels({"with_mask": "good", "good": "good", "without_mask": "bad"})
PICTURE = np.random.RandomState(0).randint(0, 256, (40, 60, 3), np.uint8)
FACE = (5, 6, 25, 30, "good")


@pytest.fixture
def read(tmp_path, write):
    def read(reader, files):
        with open_tree(write(tmp_path / "set.zip", files)) as tree:
            return reader(tree, LABELS)

    return read


@pytest.mark.parametrize(
    ("xml", "picture"),
    [
        ("annotations/a.xml", "images/a.png"),
        ("set/labels/-1x-1.v2.xml", "set/images/-1x-1.v2.JPG"),
        ("labels/a.jpeg.xml", "images/a.jpeg"),
        ("labels/renamed.XML", "images/stated.png"),
        ("a.xml", "A.png"),
    ],
)
def test_voc_layouts(read, encode, voc_xml, xml, picture):
    files = {xml: voc_xml([FACE], "<filename>stated.png</filename>"), picture: encode(PICTURE)}
    [photo], _ = read(read_voc, files)
    assert photo.boxes == (Box(*FACE),)
    assert np.array_equal(photo.boxes[0].crop(photo.image), PICTURE[6:30, 5:25])


def test_namesakes_pair_within_their_set_and_other_sets_are_ignored(read, encode, voc_xml):
    files = {"notes/broken.xml": b"<"}
    for shade, label in enumerate(["good", "without_mask", "cat"]):
        files[f"{label}/labels/1.xml"] = voc_xml([(0, 0, 9, 9, label)])
        files[f"{label}/images/1.png"] = encode(np.full_like(PICTURE, shade))
    files |= {f"nested/{name}": content for name, content in files.items()}
    photos, _ = read(read_voc, files)
    assert sorted((p.image.max(), p.boxes[0].label) for p in photos) == [(0, "good"), (1, "bad")]


def test_boxes_are_clipped_and_alpha_is_dropped(read, encode, voc_xml):
    translucent = np.dstack([PICTURE, np.full((40, 60), 90, np.uint8)])
    xml = voc_xml([(-3, "10.2", 99, " 41 ", " With Mask\n")])
    [photo], _ = read(read_voc, {"a.xml": xml, "a.png": encode(translucent)})
    assert photo.boxes == (Box(0, 10, 60, 40, "good"),)
    assert np.array_equal(photo.image, PICTURE)


def test_a_phone_photo_is_turned_upright(read, encode, voc_xml):
    exif = Image.Exif()
    exif[0x0112] = 6
    [photo], _ = read(read_voc, {"a.xml": voc_xml([FACE]), "a.png": encode(PICTURE, exif=exif)})
    assert np.array_equal(photo.image, np.rot90(PICTURE, -1))


@pytest.mark.parametrize(("width", "kept"), [(60, 1), (0, 1), (120, 0)])
def test_boxes_drawn_on_another_size_are_left_out(read, encode, voc_xml, width, kept):
    xml = voc_xml([FACE], f"<size><width>{width}</width></size>")
    photos, misfits = read(read_voc, {"a.xml": xml, "a.png": encode(PICTURE)})
    assert (len(photos), len(misfits)) == (kept, 1 - kept)


def test_each_fault_names_its_file(read, encode, voc_xml):
    whole = {"a.xml": voc_xml([FACE]), "a.png": encode(PICTURE)}
    whole |= {"b.xml": voc_xml([FACE]), "b.png": encode(PICTURE[::-1])}
    faults = {
        r"b\.xml is broken XML": {"b.xml": whole["b.xml"][:-9]},
        r"b\.xml has the unknown label 'hat'": {"b.xml": voc_xml([(1, 1, 9, 9, "hat")])},
        r"b\.xml has a box whose ymin is 'nan'": {"b.xml": voc_xml([(1, "nan", 9, 9, "good")])},
        r"c\.xml has no photo": {"c.xml": whole["a.xml"]},
        r"b\.png is not a whole": {"b.png": whole["b.png"][:2000]},
    }
    for message, fault in faults.items():
        with pytest.raises(UserError, match=message):
            read(read_voc, whole | fault)


def test_class_folders(read):
    files = {"With Mask/1.JPG": b"1", "copy/with_mask/1.jpg": b"1", "without-mask/2.png": b"2"}
    found = read(read_class_folders, files | {"without-mask/desktop.ini": b""})
    assert sorted((item.file.path.stem, item.label) for item in found) == [
        ("1", "good"),
        ("2", "bad"),
    ]
    with pytest.raises(UserError, match=r"hats/3\.png has the unknown label 'hats'"):
        read(read_class_folders, files | {"hats/3.png": b"3"})
    with pytest.raises(UserError, match="one picture in two classes"):
        read(read_class_folders, files | {"good/2.png": b"2"})


def test_lfw_keeps_a_first_pixel_that_is_whitespace_and_tells_people_apart(tmp_path, write):
    names = ["Al_0001", "Al_0002", "Bo_0001", "Bo_0002", "Cy_0001"]
    files = {f"faces/{name}.pgm": b"P5\n64 64\n255\n" + b"\n" + b"z" * 4095 for name in names}
    with open_tree(write(tmp_path / "a", files), write(tmp_path / "b.zip", files)) as tree:
        faces = lfw.find_faces(tree)
        assert lfw.read_faces(faces)[:, 0, :2].tolist() == [[10, 122]] * 5
    others = lfw.faces_of_others(faces, faces[:1])
    assert [file.path.stem for file in others] == ["Bo_0001", "Cy_0001", "Bo_0002"]
