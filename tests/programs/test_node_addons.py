"""A package for Node that compiles as it installs."""

import json

from tests.support.lab import ok
from tests.support.programs import required

ADDON = """\
#include <node_api.h>
static napi_value start(napi_env env, napi_value exports) { napi_create_int32(env, 6 * 7, &exports); return exports; }
NAPI_MODULE(answer, start)
"""


def test_an_addon_is_compiled_in_a_sandbox(lab, engine, npm_registry):
    if engine == "native":
        required("g++"), required("make")
    gyp = json.dumps({"targets": [{"target_name": "answer", "sources": ["answer.cc"]}]})
    index = "module.exports = require('./build/Release/answer.node')"
    npm_registry.publish("answer", files={"binding.gyp": gyp, "answer.cc": ADDON, "index.js": index})
    package = json.dumps({"dependencies": {"answer": "1"}})
    name = lab.skill({"package.json": package, "scripts/a.js": "console.log(require('answer'))"})
    assert ok(lab.runner.run(name))["json"] == 42
