"""`droidlab camera`."""

from pathlib import Path

import click


@click.command(short_help="Serve a video as the robot's camera does.")
@click.argument("video", type=click.Path(path_type=Path, readable=False))
@click.option("--port", default=65433, metavar="N", help="0 picks a free one.")
@click.option("--codec", type=click.Choice(["h264", "mjpeg"], case_sensitive=False), default="h264")
def camera(video: Path, port: int, codec: str) -> None:
    """Serve VIDEO, or a picture folder, on loopback as the robot's camera does: 1024×768 at 30
    frames a second, over and over, until Ctrl+C.
    """
    from droidlab_solutions.robot_camera import RobotCamera

    with RobotCamera(video, port, codec) as server:
        print(f"Serving {video} as {codec}. Ctrl+C stops. Connect with:")
        print(f"    RPiCamera('{server.address}')", flush=True)
        server.serve_forever()
