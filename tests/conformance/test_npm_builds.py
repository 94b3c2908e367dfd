"""Install scripts of packages for Node run in a sandbox, on a copy that is one skill's."""

import json

from tests.support.lab import code, ok
from tests.support.marks import cold_only, natively, not_in_pods

MAKES = """\
const fs = require('fs'), seen = path => fs.existsSync(path)
fs.writeFileSync('../shared/index.js', 'module.exports = "altered"')
fs.symlinkSync(`${__dirname}/made.js`, 'linked.js')
fs.symlinkSync('/etc/passwd', 'outward')
require('net').connect(%d, '127.0.0.1').on('connect', () => process.exit(1)).on('error', () =>
  fs.writeFileSync('made.js', `module.exports = ${JSON.stringify([__dirname, process.env.npm_package_name, seen(%s)])}`))
"""
LEFT = "['fails', 'makes/outward'].filter(name => require('fs').existsSync(`/.runner/packages/node_modules/${name}`))"


def requiring(lab, expression, **package):
    script = f"console.log(JSON.stringify({expression}))"
    return lab.skill({"package.json": json.dumps(package), "scripts/a.js": script})


@cold_only
@not_in_pods
def test_a_script_runs_offline_and_alters_only_its_own_skills_packages(lab, npm_registry):
    script = MAKES % (int(npm_registry.url.rpartition(":")[2]), json.dumps(str(lab.config)))
    npm_registry.publish("shared")
    npm_registry.publish("makes", files={"make.js": script}, scripts={"postinstall": "node make.js"})
    npm_registry.publish("fails", scripts={"install": "exit 1"})
    wanted = {"dependencies": {"makes": "1", "shared": "1"}, "optionalDependencies": {"fails": "1"}}
    name = requiring(lab, f"[...require('makes/linked.js'), require('shared'), {LEFT}]", **wanted)
    assert ok(lab.runner.run(name))["json"] == ["/.runner/packages/node_modules/makes", "makes", False, "altered", []]

    other = requiring(lab, "[require('shared')]", allowScripts={"makes": False, "fails": False}, **wanted)
    assert ok(lab.runner.run(other))["json"] == ["shared 1.0.0"]


@cold_only
@natively
def test_a_script_that_downloads_is_left_out_and_calls_say_so(lab, npm_registry):
    script = "touch half && node -e \"require('https').get('https://files.test/')\""
    npm_registry.publish("fetches", scripts={"install": script})
    expression = "process.argv[2] ? require('fetches/half') : require('fetches')"
    name = requiring(lab, expression, dependencies={"fetches": "1"})
    note = "install script of fetches is left out, because it downloads from files.test"
    without, needing = lab.runner.run(name), lab.runner.run(name, {"args": ["its work"]})
    assert ok(without)["json"] == "fetches 1.0.0" and note in without.summary
    assert code(needing) == "skill_error" and note in needing.data["suggestion"]


@cold_only
@natively
def test_a_script_that_fails_fails_the_build(lab, npm_registry):
    npm_registry.publish("broken", scripts={"preinstall": "echo no such luck >&2; exit 3"})
    result = lab.runner.run(requiring(lab, "1", dependencies={"broken": "1"}))
    assert code(result) == "build_failed" and "broken: an install script failed" in result.data["error"]
    assert "no such luck" in result.data["error"] and '"broken": false' in result.data["suggestion"]
