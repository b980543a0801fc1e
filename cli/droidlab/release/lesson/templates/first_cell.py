# @title Run this cell first. It fetches the data and starts the lab.
SAVE_TO_DRIVE = True  # @param {type:"boolean"}
HANDOUT_URL = ""


def fetch_handout(listing: str) -> None:
    """Get the kit and the data, or newer ones. Files of yours are never replaced."""
    import contextlib, http.client, os, runpy, shutil, sys, tempfile, urllib.request, zipfile
    from pathlib import Path

    class NoHandout(Exception):
        def _render_traceback_(self):  # IPython then shows the message alone.
            return [str(self)]

    def folder_in(archive):
        """Where in the zip this assignment's handout lies, if it does."""
        with contextlib.suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(archive) as opened:
            paths = set(map(Path, opened.namelist()))
            return next(
                (p.parent for p in paths if p.name == listing and p.parent / tool in paths), None
            )

    def problem_with(archive):
        if zipfile.is_zipfile(archive):
            return f"{archive.name} is old, or not this assignment's handout."
        if b"<html" in archive.read_bytes()[:2000].lower():
            return f"{archive.name} is a web page, not the handout. Download it in your browser."
        return f"{archive.name} is cut short, or still uploading."

    tool, in_colab = "droidlab_kit/unpacking.py", "google.colab" in sys.modules
    needed = Path(listing).read_text("utf-8").splitlines() if Path(listing).exists() else [listing]
    if all(map(os.path.exists, [tool, *needed])):
        return runpy.run_path(tool)["refresh"](listing)
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        zips, problems = list(Path().glob("*.zip")), []
        if HANDOUT_URL and not any(map(folder_in, zips)):
            print("Downloading", HANDOUT_URL)
            download = Path(scratch, "handout.zip")
            try:
                for address in HANDOUT_URL.split():  # A large handout comes in pieces.
                    with (
                        urllib.request.urlopen(address, timeout=60) as reply,
                        download.open("ab") as to,
                    ):
                        shutil.copyfileobj(reply, to)
                zips.append(download)
            except (OSError, http.client.HTTPException) as error:
                problems.append(f"The download failed ({error}).")
        in_drive = []
        if in_colab and SAVE_TO_DRIVE and not any(map(folder_in, zips)):
            from google.colab import drive, errors

            mounted = (folder for folder in Path.cwd().parents if (folder / "MyDrive").is_dir())
            with contextlib.suppress(ValueError, NotImplementedError, errors.Error):
                drive.mount(str(mount := next(mounted, Path.cwd() / "drive")))
                places = ["", "Colab Notebooks", "droidlab/ASSIGNMENT/handout"]
                in_drive = [mount / "MyDrive" / place for place in places]
        found = [*zips, *(file for place in in_drive for file in place.glob("*[hH]andout*.zip"))]
        if not (archive := max(filter(folder_in, found), key=os.path.getmtime, default=None)):
            problems += [problem_with(file) for file in zips if "handout" in file.name.lower()]
            how = "Put handout.zip beside this notebook"
            if in_colab:
                how = "Drag handout.zip into the Files panel (in VS Code, choose Upload to Colab)"
            if in_drive:
                how = (
                    "Drag handout.zip into My Drive, at drive.google.com, where it outlasts a reset"
                )
            raise NoHandout(" ".join([*problems, f"{how}. When it is there, run this cell again."]))
        shutil.unpack_archive(archive, scratch, "zip")
        top = scratch / folder_in(archive)
        runpy.run_path(str(top / tool))["unpack"](archive, top, listing)


fetch_handout("ASSIGNMENT.files")

from droidlab_kit.lab import Lab

lab = Lab(globals(), SAVE_TO_DRIVE)
