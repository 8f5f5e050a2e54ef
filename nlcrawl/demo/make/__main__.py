import argparse
from pathlib import Path

from nlcrawl.demo.make.sites import make_web
from nlcrawl.demo.web import ARCHIVE

parser = argparse.ArgumentParser(description="Write the archive of the synthetic demo web.")
parser.add_argument("file", type=Path, nargs="?", default=Path("nlcrawl/demo/data", ARCHIVE))
parser.parse_args().file.write_bytes(make_web().pack())
