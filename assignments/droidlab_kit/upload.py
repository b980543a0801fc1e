"""Sending predictions to the course's leaderboard server."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests

from droidlab_check.errors import UserError
from droidlab_check.predictions import MAX_PREDICTIONS_BYTES


def upload(server_url: str, token: str, path: str | Path = "best.p") -> None:
    """Upload a predictions file and print its public score. Running it twice uses one upload."""
    address = _address(server_url)
    token = token.strip()
    if not re.fullmatch(r"\w+", token, re.ASCII):
        raise UserError("Paste the token that staff gave you. It starts with droid_.")
    if not isinstance(path, str | Path):
        raise UserError("Give upload the name of the saved file, not the predictions themselves.")
    file = Path(path)
    if not file.is_file():
        raise UserError(f"There is no {file} here. Run the cell that saves it first.")
    if file.stat().st_size > MAX_PREDICTIONS_BYTES:
        raise UserError(f"{file} is too large to be predictions. Did you save the model instead?")
    answer = _post(address, token, file)
    number, counted = answer["number"], answer["counted"]
    repeat = " (the same predictions as before)" if answer["is_repeat"] else ""
    print(f"Upload {number}{repeat}: public score {answer['public_score']:.4f}.")
    if counted == number:
        print("This is the entry that counts.")
    else:
        print(f"Upload {counted}, which you chose, still counts. Change that at {address}.")
    print(f"Uploads left today: {answer['left_today']}.")


def _address(server_url: str) -> str:
    typed = server_url.strip()
    try:
        parts = urlsplit(typed if "://" in typed else f"https://{typed}")
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise UserError("Give the leaderboard's address first, as in https://board.example.edu.")
    if typed.startswith("droid_"):
        raise UserError("Give the leaderboard's address first, then your token.")
    return f"{parts.scheme}://{parts.netloc}"


def _post(address: str, token: str, file: Path) -> dict[str, Any]:
    def with_token(request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {token}"
        return request

    try:
        response = requests.post(
            f"{address}/api/uploads",
            data=file.read_bytes(),
            auth=with_token,  # A ~/.netrc entry would override a plain Authorization header.
            timeout=(10, 120),
            allow_redirects=False,
        )
    except requests.RequestException as error:
        raise UserError(
            f"No answer from {address} ({type(error).__name__}). Check the address and try again; "
            "the same predictions never use up a second upload."
        ) from None
    if response.is_redirect:
        raise UserError(f"{address} redirects to {response.headers['location']}. Use that address.")
    try:
        answer = dict(response.json())
    except (ValueError, TypeError):
        answer = {}
    if "error" in answer:
        raise UserError(f"{file} was not accepted. {answer['error']}")
    if not response.ok or "public_score" not in answer:
        raise UserError(
            f"{address} did not answer as a leaderboard does (HTTP {response.status_code}). "
            "Check the address, or try again in a minute."
        )
    return answer
