"""Fetch Debian 12's manuals, the benchmarks' real pages, into FOLDER/five and FOLDER/ten."""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

# Name: its package, and where under /usr/share that puts the HTML.
MANUALS = {
    "django": ("python-django-doc", "doc/python-django-doc/html"),
    "gimp": ("gimp-help-en", "gimp/2.0/help/en"),
    "postgresql": ("postgresql-doc-15", "doc/postgresql-doc-15/html"),
    "python": ("python3.11-doc", "doc/python3.11/html"),
    "sqlite": ("sqlite3-doc", "doc/sqlite3"),
    "apache": ("apache2-doc", "doc/apache2-doc/manual/en"),
    "git": ("git-doc", "doc/git-doc"),
    "handbook": ("debian-handbook", "doc/debian-handbook/html/en-US"),
    "libreoffice": ("libreoffice-help-en-us", "libreoffice/help/en-US"),
    "linux": ("linux-doc-6.1", "doc/linux-doc-6.1/html"),
}
FIVE = list(MANUALS)[:5]


def links_among(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if Path(folder, name).is_symlink()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    with tempfile.TemporaryDirectory() as scratch:
        packages = [package for package, _ in MANUALS.values()]
        subprocess.run(["apt-get", "download", *packages], cwd=scratch, check=True)
        for package in Path(scratch).glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", package, scratch], check=True)
        for name, (_, path) in MANUALS.items():
            for group in ["ten", "five"] if name in FIVE else ["ten"]:
                source = Path(scratch, "usr/share", path)
                shutil.copytree(source, folder / group / name, ignore=links_among)


if __name__ == "__main__":
    main()
