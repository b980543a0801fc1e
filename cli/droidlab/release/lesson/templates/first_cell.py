SAVE_TO_DRIVE = False  # In Colab, set this to True: your results then survive a runtime reset.
HANDOUT_URL = ""


def fetch_handout(listing: str) -> None:
    """Get the kit and the data, or newer ones. Files of yours are never replaced."""
    import contextlib, os, runpy, shutil, sys, tempfile, urllib.request, zipfile
    from pathlib import Path

    tool = "droidlab_kit/unpacking.py"
    needed = Path(listing).read_text("utf-8").splitlines() if Path(listing).exists() else [listing]
    if all(map(os.path.exists, [tool, *needed])):
        return runpy.run_path(tool)["refresh"](listing)
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        zips = list(Path().glob("*[hH]andout*.zip"))
        if not zips and HANDOUT_URL:
            print("Downloading", HANDOUT_URL)
            zips = [Path(scratch, "download")]
            for address in HANDOUT_URL.split():  # A large handout comes in pieces.
                with urllib.request.urlopen(address, timeout=60) as reply, zips[0].open("ab") as to:
                    shutil.copyfileobj(reply, to)
        elif not zips and "google.colab" in sys.modules:
            from google.colab import drive, errors, files, output

            if SAVE_TO_DRIVE and "MyDrive" not in Path.cwd().parts:
                with contextlib.suppress(ValueError, NotImplementedError, errors.Error):
                    drive.mount(str(Path.cwd() / "drive"))
                zips = list(Path().glob("drive/MyDrive/droidlab/ASSIGNMENT/handout/*.zip"))
            if not zips and output.eval_js("true", timeout_sec=10):  # VS Code gives no answer.
                print("Choose handout.zip on your computer.")
                files.upload()
                zips = list(Path().glob("*.zip"))
        how = (
            "Put handout.zip beside this notebook, and run this cell again. In Colab, drag it into"
            " the Files panel; with Colab in VS Code, right-click it and choose Upload to Colab."
        )
        if not (archive := max(zips, key=os.path.getmtime, default=None)):
            raise RuntimeError(how)
        if not zipfile.is_zipfile(archive):
            is_page = b"<html" in archive.read_bytes()[:2000].lower()
            problem = "a web page, not the handout" if is_page else "cut short"
            raise RuntimeError(f"The zip is {problem}. Download it again in your browser. {how}")
        with zipfile.ZipFile(archive) as handout:
            handout.extractall(scratch)
        top = next((file.parent for file in Path(scratch).rglob(listing)), None)
        if top is None or not (top / tool).exists():
            raise RuntimeError(f"{archive} is old, or not this assignment's handout. Delete it.")
        runpy.run_path(str(top / tool))["unpack"](archive, top, listing)


fetch_handout("ASSIGNMENT.files")

from droidlab_kit.lab import Lab

lab = Lab(globals(), SAVE_TO_DRIVE)
