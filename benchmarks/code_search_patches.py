"""Collect real changes for code_search.py: python benchmarks/code_search_patches.py FOLDER

Each Debian source package gives a project (its upstream tree) and changes (its patches, many of them upstream
commits). A patch's description is the query, and the existing files that it changes are the answer.
Needs Debian 12 with a `deb-src` line and dpkg-dev. The trees and descriptions belong to their authors.
"""

import json
import random
import re
import subprocess
import sys
from pathlib import Path

PROJECTS = {
    "tuning": "python-django twisted pillow sphinx rails netty jetty9 runc containerd "
    "curl tiff glib2.0 dovecot squid redis exim4",
    "held-out": "python-aiohttp python-urllib3 keystone mercurial puma tomcat10 "
    "zookeeper docker.io cargo request-tracker5 libxml2 openssh systemd grub2 nginx unbound cups libarchive",
}
MOST_CHANGES = 25  # a project, so that none dominates
MOST_FILES = 8  # a change; more is a sweep, not something to search for


def describe(header: str) -> tuple[str, str]:
    """A patch's subject, and its subject with the message that follows."""
    header = re.split(r"^(?:---$|diff |Index: )", header, flags=re.M)[0]
    found = re.search(r"^(?:Subject|Description): *(.+(?:\n[ \t]+\S.*)*)", header, re.M)
    if not found:
        return "", ""
    lines = found[1].splitlines()
    subject = " ".join(lines) if found[0].startswith("Subject") else lines[0]
    subject = " ".join(re.sub(r"^(\[[^]]*\]\s*)+", "", subject).split())
    rest = header[found.end() if found[0].startswith("Subject") else found.start(1) + len(lines[0]) :]
    # Trailers and file statistics would give the answer away.
    body = [line for line in rest.splitlines() if not re.match(r"[\w-]+: |.*\| +\d+|.*files? changed", line)]
    return subject, " ".join([subject, *" ".join(body).split()])


def changes_of(tree: Path) -> list[dict]:
    patches = tree / "debian" / "patches"
    changes = {}
    for line in (patches / "series").read_text().splitlines():
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        text = (patches / line.split()[0]).read_text(errors="replace")
        subject, message = describe(re.split(r"^--- \S", text, flags=re.M)[0])
        named = set(re.findall(r"^\+\+\+ [^/\s]+/(\S+)", text, re.M))
        files = sorted(name for name in named if (tree / name).is_file() and not name.startswith("debian/"))
        if len(subject.split()) >= 3 and 0 < len(files) <= MOST_FILES:
            changes[subject] = {"subject": subject, "message": message, "files": files}
    return random.Random(0).sample(list(changes.values()), min(len(changes), MOST_CHANGES))


def main(folder: Path) -> None:
    downloads = folder / "downloads"
    downloads.mkdir(parents=True, exist_ok=True)
    for split, names in PROJECTS.items():
        for name in names.split():
            tree, listing = folder / name, folder / f"{name}.json"
            if listing.exists():
                continue
            subprocess.run(["apt-get", "source", "-qq", "--download-only", name], cwd=downloads, check=True)
            source = max(downloads.glob(f"{name}_*.dsc"))
            unpack = ["dpkg-source", "-q", "--no-check", "--no-copy", "--skip-patches", "-x", source, tree]
            subprocess.run(unpack, check=True)
            changes = changes_of(tree)
            subprocess.run(["rm", "-r", tree / "debian"], check=True)  # it holds the answers
            listing.write_text(
                json.dumps({"split": split, "source": source.stem, "changes": changes}, indent=1)
            )
            print(source.stem, len(changes), "changes")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
