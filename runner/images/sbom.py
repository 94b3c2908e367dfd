"""An image's packages, as a CycloneDX document."""

import json
import uuid
from typing import Any
from urllib.parse import quote

from packaging.utils import canonicalize_name

from runner import __version__
from runner.base.failure import Failure
from runner.base.home import Home, bundled
from runner.base.progress_monitor import Monitor
from runner.config.model import BuildLimits
from runner.guest.layout import PACKAGES
from runner.images.build_container import build_container
from runner.images.daemon import Daemon
from runner.images.layers import PYTHON
from runner.images.stored import Stored
from runner.packages.failures import safe
from runner.skill.model import Skill


def bill_of_materials(
    daemon: Daemon, home: Home, skill: Skill, image: Stored, limits: BuildLimits, monitor: Monitor
) -> dict[str, Any]:
    script = (bundled("sandbox_images") / "inventory.py").read_text("utf-8")
    with build_container(daemon, home, image.id, image.platform, limits, monitor) as container:
        output = container.run([*PYTHON, "-c", script, PACKAGES]).output
    try:
        found = json.loads(output)
    except ValueError:
        error = safe(f"The packages in {image.name} cannot be listed. {output[-500:]}")
        raise Failure("build_failed", error, "Ask the skill's owner to check its packages' metadata.") from None
    system, release = found["system"]
    components = [
        _component("generic", "python", found["python"], kind="platform"),
        *(
            _component(
                f"deb/{_escaped(system)}", name, version, f"?arch={arch}&distro={_escaped(f'{system}-{release}')}"
            )
            for name, version, arch in found["deb"]
        ),
        *(_component("pypi", canonicalize_name(name), version) for name, version in found["pypi"]),
    ]
    subject = {"type": "container", "bom-ref": image.id, "name": image.name}
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": uuid.uuid4().urn,
        "version": 1,
        "metadata": {
            "tools": {"components": [{"type": "application", "name": "skill-runner", "version": __version__}]},
            "component": subject | ({"version": skill.version} if skill.version else {}),
        },
        "components": list({component["purl"]: component for component in components}.values()),
    }


def _component(source: str, name: str, version: str, qualifiers: str = "", kind: str = "library") -> dict[str, str]:
    purl = f"pkg:{source}/{_escaped(name)}@{_escaped(version)}{qualifiers}"
    return {"type": kind, "bom-ref": purl, "name": name, "version": version, "purl": purl}


def _escaped(text: str) -> str:
    return quote(text, safe=":")
