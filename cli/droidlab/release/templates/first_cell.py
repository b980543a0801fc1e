SAVE_TO_DRIVE = False  # In Colab, set this to True: your results then survive a runtime reset.
HANDOUT_URL = ""


def fetch_handout(listing: str) -> None:
    """Get the kit and the data, unless they are here. Files of yours are never replaced."""
    import shutil
    import sys
    import tempfile
    import urllib.request
    import zipfile
    from os.path import getmtime
    from pathlib import Path

    if Path(listing).exists() and all(Path(n).exists() for n in Path(listing).read_text().split()):
        return
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        archive = max(Path().glob("*[hH]andout*.zip"), key=getmtime, default=None)
        if archive is None and HANDOUT_URL:
            print("Downloading", HANDOUT_URL)
            archive = Path(scratch, "download")
            for address in HANDOUT_URL.split():  # A large handout comes in pieces.
                with urllib.request.urlopen(address, timeout=60) as reply, archive.open("ab") as to:
                    shutil.copyfileobj(reply, to)
        elif archive is None and "google.colab" in sys.modules:
            from google.colab import files

            print("Choose handout.zip on your computer.")
            files.upload()
            archive = max(Path().glob("*.zip"), key=getmtime, default=None)
        if archive is None:
            raise RuntimeError("Put handout.zip beside this notebook, then run this cell again.")
        if not zipfile.is_zipfile(archive):
            is_page = b"<html" in archive.read_bytes()[:2000].lower()
            raise RuntimeError(
                ("This is a web page, not the handout." if is_page else "The zip is cut short.")
                + " Download handout.zip in your browser, put it beside this notebook (in Colab,"
                " drag it into the Files panel), and run this cell again."
            )
        shutil.unpack_archive(archive, Path(scratch, "files"), "zip")
        top = next((file.parent for file in Path(scratch).rglob(listing)), None)
        if top is None:
            raise RuntimeError(f"{archive.name} is not this assignment's handout. Delete it.")
        for name in [*(top / listing).read_text().split(), listing]:
            if not Path(name).exists():
                Path(name).parent.mkdir(parents=True, exist_ok=True)
                (top / name).replace(name)


fetch_handout("ASSIGNMENT.files")

from droidlab_kit.lab import Lab

lab = Lab(globals(), SAVE_TO_DRIVE)
