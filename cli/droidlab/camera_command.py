"""`droidlab camera`."""

import argparse
from pathlib import Path


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "camera",
        help="serve a video as the robot's camera does",
        description="Serve a video on loopback as the robot's camera does: 1024×768 at 30 frames "
        "a second, over and over, until Ctrl+C.",
    )
    parser.add_argument("video", type=Path, metavar="VIDEO", help="a video, or a picture folder")
    parser.add_argument(
        "--port", type=int, default=65433, metavar="N", help="default: 65433; 0 picks a free one"
    )
    parser.add_argument(
        "--codec", choices=["h264", "mjpeg"], default="h264", type=str.lower, help="default: h264"
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from droidlab.robot_camera import RobotCamera

    with RobotCamera(options.video, options.port, options.codec) as server:
        print(f"Serving {options.video} as {options.codec}. Ctrl+C stops. Connect with:")
        print(f"    RPiCamera('{server.address}')", flush=True)
        server.serve_forever()
