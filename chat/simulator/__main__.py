import argparse

from .server import serve_forever

parser = argparse.ArgumentParser(prog="python -m chat.simulator", description="A simulated Messages API.")
parser.add_argument("--port", type=int, default=0, help="port on 127.0.0.1 (default: any free one)")
parser.add_argument("--pace", type=float, default=0.0, help="seconds between deltas")
arguments = parser.parse_args()
serve_forever(arguments.port, arguments.pace)
