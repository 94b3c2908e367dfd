"""Skills whose one action says more about itself than `Lab.function` lets it."""

import json

APPEND = "open('log', 'a').write('.'); return len(Path('log').read_text())"


def with_action(lab, body, policy="", **keys):
    manifest = json.dumps({"actions": {"run": {"function": "main:run", **keys}}})
    return lab.function(body, policy, files={"skill.yaml": manifest})
