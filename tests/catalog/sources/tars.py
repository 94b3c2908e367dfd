"""Bundles that `runner publish` would never make."""

import io
import json
import tarfile

SKILL = b"---\nname: kit\ndescription: For a test.\n---\n"


def member(name, content=b"", **facts):
    header = tarfile.TarInfo(name)
    header.size = len(content)
    for key, value in facts.items():
        setattr(header, key, value)
    return header, content


def bundle(*members, format=tarfile.GNU_FORMAT, **label):
    label = json.dumps({"format": 1, "name": "kit", "version": "1.0", "skill": "skill"} | label).encode()
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w", format=format) as tar:
        for header, content in (member("bundle.json", label), member("skill/SKILL.md", SKILL), *members):
            tar.addfile(header, io.BytesIO(content))
    return file.getvalue()
