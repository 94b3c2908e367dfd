"""`runner policy report`."""

import base64
import hashlib
import json
import re
from html.parser import HTMLParser


def test_the_report_loads_nothing_and_a_skills_text_stays_text(desk):
    markup = "<img src=x id=theirs>\"'</td><script>1</script>"
    policy = {"read": [markup, {"param": markup, "match": markup}], "env": {"A": markup}, "secrets": ["TOKEN"]}
    policy["domains"] = [{"host": "api.example.test", "paths": f"/{markup}"}]
    front = f"---\n{json.dumps({'name': 'odd', 'description': markup})}\n---\n"
    desk.skill({"SKILL.md": front, "policy.yaml": json.dumps(policy), "skill.yaml": json.dumps({"version": markup})})
    desk.skill({"policy.yaml": json.dumps({markup: 1})}, "<b>broken"), desk.skill({}, "plain")
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda name, pairs: tags.append((name, dict(pairs))), texts.append
    parser.feed(page := desk.cli("policy", "report").stdout)

    assert [name for name, _ in tags if name in ("script", "style", "img", "link", "tbody")] == [
        "style",
        *["tbody"] * 2,
        "script",
    ]
    assert all("src" not in each and each.get("href", "#")[0] == "#" for _, each in tags) and "<b>broken" not in page
    assert {markup, "TOKEN", "api.example.test", "data-can-leave", "invalid-skill", "plain"} <= set(texts)
    [allowed] = [each["content"] for _, each in tags if "http-equiv" in each]
    assert allowed.startswith("default-src 'none';") and "unsafe" not in allowed
    for name, content in re.findall("<(style|script)>(.*?)</", page, re.DOTALL):
        assert f"{name}-src 'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'" in allowed
    assert desk.cli("policy", "report", "-o", "absent/r.html").returncode == 1
