"""Packs folders, one layer each, into an archive of images that containerd can import."""

import argparse
import hashlib
import json
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    parser.add_argument("folders", nargs="+")
    parser.add_argument(
        "--image", nargs=2, action="append", required=True, metavar=("NAME", "CONFIG")
    )
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        content = Path(scratch, "content")
        content.mkdir()
        layers = [f"layer{index}.tar" for index in range(len(args.folders))]
        digests = []
        for layer, folder in zip(layers, args.folders, strict=True):
            subprocess.run(["tar", "-C", folder, "-cf", content / layer, "."], check=True)
            with (content / layer).open("rb") as file:
                digests.append("sha256:" + hashlib.file_digest(file, "sha256").hexdigest())
        manifest = []
        for index, (name, config) in enumerate(args.image):
            image = {
                "os": "linux",
                "architecture": "arm64" if platform.machine() == "aarch64" else "amd64",
                "config": json.loads(config),
                "rootfs": {"type": "layers", "diff_ids": digests},
            }
            (content / f"image{index}.json").write_text(json.dumps(image))
            manifest.append({"Config": f"image{index}.json", "RepoTags": [name], "Layers": layers})
        (content / "manifest.json").write_text(json.dumps(manifest))
        packed = Path(scratch, "images.tar")
        members = sorted(path.name for path in content.iterdir())
        subprocess.run(["tar", "-C", content, "-cf", packed, *members], check=True)
        shutil.move(packed, args.archive)


if __name__ == "__main__":
    main()
