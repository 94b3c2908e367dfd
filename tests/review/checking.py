"""What the tests of reviewing share."""

import json

LEAKS = "read: [data/]\ndomains: [api.example.test]\n"


def findings(desk, *words):
    [skill] = json.loads(desk.cli("policy", "check", "--json", *words).stdout)["skills"]
    return {each["id"]: each for each in skill["findings"]}
