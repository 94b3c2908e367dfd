made: 1798703401.7159631
programs:
- skills/toolbox/scripts/inline.py
- skills/toolbox/scripts/long-long-long-long-long-long-long-long-long-long-long-long-long-long-name.sh
- skills/toolbox/scripts/v1.2.sh
- "skills/toolbox/scripts/\u65E5\u672C.sh"
files:
  skills/desk/SKILL.md: |
    ---
    name: desk
    description: The desk skill.
    ---
    Call it.
  skills/desk/main.py: |
    def shred(ctx, file: str, why: str = '', to: str = 'out'):
        return ctx.call('notes', action='show').data
  skills/desk/policy.yaml: |
    extends: offline
    read: [inbox/, {param: file, under: inbox/, match: ["*.txt"]}]
    write: [out/, {param: to, kind: folder}]
    domains: ["*.example.test", "db.example.test:5432", {host: api.example.test, methods: [GET, POST], paths: [/v1/**]}]
    secrets: [DESK_TOKEN]
    env: {TZ: UTC}
    state: ["~/.desk"]
    host_facts: [disks]
    calls: [notes]
    limits: {timeout: 2m, cpu_time: 45.5, memory: 1GB}
  skills/desk/skill.yaml: |
    actions:
      shred: {function: 'main:shred', effect: destructive}
  skills/edited/SKILL.md: |
    ---
    name: edited
    description: The edited skill.
    ---
    Call it.
  skills/edited/main.py: |
    def run():
        return 2
  skills/greet/SKILL.md: |
    ---
    name: greet
    description: The greet skill.
    ---
    Call it.
  skills/greet/main.py: |
    def hello():
        return 'Hello from 2.0.0'

    def forget():
        pass
  skills/greet/policy.yaml: |
    read: [inbox/]
    limits: {timeout: 1m}
  skills/greet/skill.yaml: |
    version: 2.0.0
    actions:
      hello: {function: 'main:hello', effect: read}
      forget: {function: 'main:forget', effect: destructive}
  skills/notes/SKILL.md: |
    ---
    name: notes
    description: The notes skill.
    ---
    Call it.
  skills/notes/main.py: |
    import os
    from pathlib import Path

    FILES = [Path.home() / "notes.txt", Path(__file__).parent / "cache/notes.txt"]

    def add(line: str):
        for path in FILES:
            with path.open("a") as file:
                print(line, file=file)
        return show()

    def show():
        return [path.read_text() for path in FILES if path.exists()]

    def wipe():
        for path in FILES:
            path.unlink(missing_ok=True)

    def tidy():
        Path("out/changed.txt").write_text("after\n")
        os.remove("out/deleted.txt")
        os.rmdir("out/empty")
        os.mkdir("out/new")
        Path("out/new/created.txt").write_text("after\n")
  skills/notes/policy.yaml: |
    state: ['~', cache]
    write: [out/]
  skills/notes/skill.yaml: |
    actions:
      add: {function: 'main:add', effect: write}
      show: {function: 'main:show', effect: read}
      wipe: {function: 'main:wipe', effect: destructive}
      tidy: {function: 'main:tidy', effect: write}
  skills/odd.name/SKILL.md: |
    ---
    name: odd.name
    description: The odd.name skill.
    ---
    Call it.
  skills/odd.name/main.py: "def run(gr\xF6\xDFe: int):\n    return gr\xF6\xDFe\n"
  skills/pinned/SKILL.md: |
    ---
    name: pinned
    description: The pinned skill.
    ---
    Call it.
  skills/pinned/main.py: |
    def run():
        import tiny
  skills/pinned/requirements.lock: |
    # Written by `runner lock`. Do not edit.
    # format: 1
    # inputs: 5b48a9be5d341b616da8833946bed263
    tiny==1.0 \
        --hash=sha256:3cb321dc8f2721d0ad75b9674c37aed00735da4033798470d192f18e453beb1f
    wee==1.0 \
        --hash=sha256:35b2ff245162c2d6a9201187c6139b605bfad474886ea5e4bb26fc63b7d048f2
  skills/pinned/requirements.txt: |
    tiny>=1  # a comment
    wee; python_version >= '3'
  skills/pinned/scripts/count.js: |
    console.log(process.argv.length)
  skills/toolbox/SKILL.md: |
    ---
    name: toolbox
    description: The toolbox skill.
    ---
    Call it.
  skills/toolbox/package.json: |
    {"dependencies": {"wee": "1.0.0"}}
  skills/toolbox/policy.yaml: |
    extends: workspace
    domains: [example.test]
  skills/toolbox/requirements.txt: |
    wee==1.0
  skills/toolbox/scripts/inline.py: |
    #!/usr/bin/env python3
    # /// script
    # requires-python = ">=3.9"
    # dependencies = ["tiny"]
    # ///
    print(1)
  skills/toolbox/scripts/long-long-long-long-long-long-long-long-long-long-long-long-long-long-name.sh: |
    #!/bin/sh
    echo done
  skills/toolbox/scripts/typed.ts: |
    console.log(process.argv)
  skills/toolbox/scripts/v1.2.sh: |
    #!/bin/sh
    echo done
  "skills/toolbox/scripts/\u65E5\u672C.sh": |
    #!/bin/sh
    echo done
  skills/toolbox/skill.yaml: |
    needs: {packages: [tiny]}
  workspace/inbox/old.txt: |
    before
  workspace/out/.runner-ba9366cf10cb/1: |
    before
  workspace/out/.runner-ba9366cf10cb/3: |
    before
  workspace/out/changed.txt: |
    after
  workspace/out/new/created.txt: |
    after
  home/config.yaml: |
    format: 1
    engine: native
    skill_paths: [../skills]
    approval: always
    records: {keep_days: 365000}
    ceiling: {read: [.], write: [.], limits: {memory: 2GB}}
    access: [{skill: desk, roles: [staff]}]
    dependencies: {allow_urls: [../skills/pinned]}
    secrets: {DESK_TOKEN: {env: DESK_TOKEN, hosts: [api.example.test], skills: [../skills/desk]}}
    settings: {"file:///tmp/skill-runner-released/kit#stamp": {ink: blue}}
    spares: {memory: 0}
  home/overrides/tmp/skill-runner-released/skills/edited/policy.yaml: |
    extends: read-workspace
  home/state/approvals.json: |
    {
     "format": 1,
     "skills": {
      "/tmp/skill-runner-released/skills/desk": {
       "at": "2026-12-31T07:49:59Z",
       "by": "operator",
       "callees": {
        "notes": {
         "state": [
          "~",
          "cache"
         ],
         "write": [
          {
           "folder": true,
           "path": "out/"
          }
         ]
        }
       },
       "digest": "sha256:fb8e500d9fb98f0dee41c4b89c1784ec77e4ad5d8182136779c9d4d23b144a77",
       "effects": {
        "shred": "destructive"
       },
       "files": {
        "SKILL.md": "c1aff80275dda1a6",
        "main.py": "24ed2195bc79f7c1",
        "policy.yaml": "4cc2869fa8dff3e9",
        "skill.yaml": "991a10348aaca045"
       },
       "name": "desk",
       "packages": {},
       "policy": {
        "calls": [
         "notes"
        ],
        "domains": [
         {
          "host": "*.example.test"
         },
         {
          "host": "db.example.test",
          "ports": [
           5432
          ]
         },
         {
          "host": "api.example.test",
          "methods": [
           "GET",
           "POST"
          ],
          "paths": [
           "/v1/**"
          ]
         }
        ],
        "env": [
         [
          "TZ",
          "UTC"
         ]
        ],
        "host_facts": [
         "disks"
        ],
        "limits": [
         [
          "timeout",
          120.0
         ],
         [
          "cpu_time",
          45.5
         ],
         [
          "memory",
          1073741824
         ]
        ],
        "read": [
         {
          "folder": true,
          "path": "inbox/"
         },
         {
          "match": [
           "*.txt"
          ],
          "param": "file",
          "path": "inbox/"
         }
        ],
        "secrets": [
         "DESK_TOKEN"
        ],
        "state": [
         "~/.desk"
        ],
        "write": [
         {
          "folder": true,
          "path": "out/"
         },
         {
          "folder": true,
          "param": "to",
          "path": ""
         }
        ]
       }
      },
      "/tmp/skill-runner-released/skills/edited": {
       "at": "2026-12-31T07:49:59Z",
       "by": "operator",
       "callees": {},
       "digest": "sha256:7e71f53143b4573bba01586639c52b4a94dc9550845a22f78dcfa633fe7e8902",
       "effects": {
        "run": "read"
       },
       "files": {
        "SKILL.md": "996a2b17cb859f75",
        "main.py": "a40c04aa22c369fa",
        "policy.yaml": "5d7d7af438ee2920"
       },
       "name": "edited",
       "packages": {},
       "policy": {
        "read": [
         {
          "folder": true,
          "path": "./"
         }
        ]
       }
      },
      "/tmp/skill-runner-released/skills/greet": {
       "at": "2026-12-31T07:49:59Z",
       "by": "operator",
       "callees": {},
       "digest": "sha256:52bb279684ea7831433ecdf6615535d758655dc67cb249adaec312937fe088a5",
       "effects": {
        "forget": "destructive",
        "hello": "read"
       },
       "files": {
        "SKILL.md": "ae1203374637149f",
        "main.py": "2c78411a8a0f92e7",
        "policy.yaml": "b1402a22921e3eae",
        "skill.yaml": "0ec107fadedf7aa7"
       },
       "name": "greet",
       "packages": {},
       "policy": {
        "limits": [
         [
          "timeout",
          60.0
         ]
        ],
        "read": [
         {
          "folder": true,
          "path": "inbox/"
         }
        ]
       }
      },
      "/tmp/skill-runner-released/skills/greet//@1.0.0": {
       "at": "2026-12-31T07:49:59Z",
       "by": "operator",
       "callees": {},
       "digest": "sha256:5ec3cd71e842c70f4206cfcba1121f604eae662af85b7d002948ba43c8acb391",
       "effects": {
        "forget": "destructive",
        "hello": "read"
       },
       "files": {
        "SKILL.md": "ae1203374637149f",
        "main.py": "576a9803a393891c",
        "policy.yaml": "b1402a22921e3eae",
        "skill.yaml": "3d3c4a0d03ee1be9"
       },
       "name": "greet",
       "packages": {},
       "policy": {
        "limits": [
         [
          "timeout",
          60.0
         ]
        ],
        "read": [
         {
          "folder": true,
          "path": "inbox/"
         }
        ]
       }
      },
      "/tmp/skill-runner-released/skills/greet//@1.1.0": {
       "at": "2026-12-31T07:49:59Z",
       "by": "operator",
       "callees": {},
       "digest": "sha256:52bb279684ea7831433ecdf6615535d758655dc67cb249adaec312937fe088a5",
       "effects": {
        "forget": "destructive",
        "hello": "read"
       },
       "files": {
        "SKILL.md": "ae1203374637149f",
        "main.py": "2c78411a8a0f92e7",
        "policy.yaml": "b1402a22921e3eae",
        "skill.yaml": "0ec107fadedf7aa7"
       },
       "name": "greet",
       "packages": {},
       "policy": {
        "limits": [
         [
          "timeout",
          60.0
         ]
        ],
        "read": [
         {
          "folder": true,
          "path": "inbox/"
         }
        ]
       }
      },
      "/tmp/skill-runner-released/skills/notes": {
       "at": "2026-12-31T07:49:59Z",
       "by": "operator",
       "callees": {},
       "digest": "sha256:cf0dbf7be25692a33285dfd1eeaa84a54723edebfc79cec63c3c6bfe2a17ae31",
       "effects": {
        "add": "write",
        "show": "read",
        "tidy": "write",
        "wipe": "destructive"
       },
       "files": {
        "SKILL.md": "971230b3e325e5ac",
        "main.py": "68d1db08e0d57a56",
        "policy.yaml": "ca2ca22acf9f9854",
        "skill.yaml": "739d31604aa264dc"
       },
       "name": "notes",
       "packages": {},
       "policy": {
        "state": [
         "~",
         "cache"
        ],
        "write": [
         {
          "folder": true,
          "path": "out/"
         }
        ]
       }
      },
      "installed:skill-runner-released-kit-191093a1cbee38e7aaeb82f26bd0d446/kit/stamp": {
       "at": "2026-12-31T07:49:59Z",
       "by": "operator",
       "callees": {},
       "digest": "sha256:19d5c549e7da7a181d32105db6e7fbba3d294fbb6d86f2280fdcb84f7ef834c1",
       "effects": {
        "run": "read"
       },
       "files": {
        "SKILL.md": "32c61db9310ca20a",
        "main.py": "9296022b040a2a66"
       },
       "name": "stamp",
       "packages": {},
       "policy": {}
      }
     }
    }
  home/state/installed/skill-runner-released-kit-191093a1cbee38e7aaeb82f26bd0d446/.installed.json: |-
    {
      "format": 1,
      "url": "file:///tmp/skill-runner-released/kit",
      "installs": [
        {
          "path": "stamp",
          "ref": null,
          "commit": "c51cf4d0c86118097a7f3f828b7c55b43e92ba7e"
        }
      ]
    }
  home/state/installed/skill-runner-released-kit-191093a1cbee38e7aaeb82f26bd0d446/kit/stamp/SKILL.md: |
    ---
    name: stamp
    description: The stamp skill.
    ---
    Call it.
  home/state/installed/skill-runner-released-kit-191093a1cbee38e7aaeb82f26bd0d446/kit/stamp/main.py: |
    def run(ctx):
        return ctx.settings
  home/state/journal/applying.jsonl: |
    ["format", 2]
    ["workspace", "/tmp/skill-runner-released/workspace", 4]
    ["spares", "/tmp/skill-runner-released/workspace/out/.runner-ba9366cf10cb"]
    ["put", "/tmp/skill-runner-released/workspace/out/changed.txt", [1684, 6, 1798703401695326814], "/tmp/skill-runner-released/workspace/out/.runner-ba9366cf10cb/1"]
    ["mkdir", "/tmp/skill-runner-released/workspace/out/new"]
    ["put", "/tmp/skill-runner-released/workspace/out/new/created.txt", [1685, 6, 1798703401695431762], null]
    ["rmdir", "/tmp/skill-runner-released/workspace/out/empty", 493, 0, 0]
    ["backup", "/tmp/skill-runner-released/workspace/out/.runner-ba9366cf10cb/3", "/tmp/skill-runner-released/workspace/out/deleted.txt"]
  home/state/records/calls.sqlite: |
    PRAGMA journal_mode = wal;
    PRAGMA user_version = 1;
    BEGIN TRANSACTION;
    CREATE TABLE calls (
        number INTEGER PRIMARY KEY,
        trace_id TEXT NOT NULL,
        parent_id TEXT,
        started REAL NOT NULL,
        skill TEXT,
        version TEXT,
        action TEXT,
        code TEXT,
        duration_ms INTEGER,
        user TEXT,
        conversation TEXT,
        fingerprint TEXT,
        record TEXT NOT NULL
    );
    INSERT INTO "calls" VALUES(1,'4ffba1d43a4dba15aa0b3e838b0a84a3',NULL,1.79870339946806263916e+09,'notes',NULL,'add',NULL,356,NULL,NULL,NULL,'{"trace_id": "4ffba1d43a4dba15aa0b3e838b0a84a3", "skill": "notes", "version": null, "action": "add", "engine": "native", "duration_ms": 356, "cpu_ms": 23, "peak_memory_bytes": 11554816, "limits": {"timeout": "enforced", "cpu_time": "enforced", "memory": "enforced", "processes": "enforced", "disk": "enforced", "output": "enforced", "concurrency": "enforced"}, "start": "cold", "call_id": "519c50a915c2a029", "parent_id": null, "started": 1798703399.4680626, "source": "/tmp/skill-runner-released/skills/notes", "digest": "1fd8630a26dd6e2e5856a93605865f420c6648d99929c4117320aad0774b1d35", "caller": {"user": null, "roles": [], "conversation": null}, "params": {"line": "nobody''s"}, "dry_run": false, "fingerprint": null, "allowed": {"timeout": 30, "cpu_time": 30, "memory": 536870912, "processes": 64, "disk": 268435456, "output": 1048576, "concurrency": 8}, "fix_by": null, "status": "success", "code": null, "summary": "notes ran add.", "data": ["nobody''s\n", "nobody''s\n"], "files": [], "denied": [], "connections": [], "logs": {"stdout": "", "stderr": ""}, "traceback": null}');
    INSERT INTO "calls" VALUES(2,'84e3734bd55cc80680e91ab81de48883',NULL,1.79870339982527446742e+09,'notes',NULL,'add',NULL,34,'clerk','talk-1','5f911c1b73f68b285132363366461d53','{"trace_id": "84e3734bd55cc80680e91ab81de48883", "skill": "notes", "version": null, "action": "add", "engine": "native", "duration_ms": 34, "cpu_ms": 21, "peak_memory_bytes": 11554816, "limits": {"timeout": "enforced", "cpu_time": "enforced", "memory": "enforced", "processes": "enforced", "disk": "enforced", "output": "enforced", "concurrency": "enforced"}, "start": "cold", "call_id": "c5eb3c869584e082", "parent_id": null, "started": 1798703399.8252745, "source": "/tmp/skill-runner-released/skills/notes", "digest": "1fd8630a26dd6e2e5856a93605865f420c6648d99929c4117320aad0774b1d35", "caller": {"user": "clerk", "roles": ["staff"], "conversation": "talk-1"}, "params": {"line": "once"}, "dry_run": false, "fingerprint": "5f911c1b73f68b285132363366461d53", "allowed": {"timeout": 30, "cpu_time": 30, "memory": 536870912, "processes": 64, "disk": 268435456, "output": 1048576, "concurrency": 8}, "fix_by": null, "status": "success", "code": null, "summary": "notes ran add.", "data": ["once\n", "once\n"], "files": [], "denied": [], "connections": [], "logs": {"stdout": "", "stderr": ""}, "traceback": null}');
    INSERT INTO "calls" VALUES(3,'6e9ee6bcc7025e028059694af6e26ad5','7692abb277743a99',1.79870339992245149613e+09,'notes',NULL,'show',NULL,33,'clerk','talk-1',NULL,'{"trace_id": "6e9ee6bcc7025e028059694af6e26ad5", "skill": "notes", "version": null, "action": "show", "engine": "native", "duration_ms": 33, "cpu_ms": 22, "peak_memory_bytes": 11554816, "limits": {"timeout": "enforced", "cpu_time": "enforced", "memory": "enforced", "processes": "enforced", "disk": "enforced", "output": "enforced", "concurrency": "enforced"}, "start": "cold", "call_id": "8b1bec78dc2c6abf", "parent_id": "7692abb277743a99", "started": 1798703399.9224515, "source": "/tmp/skill-runner-released/skills/notes", "digest": "1fd8630a26dd6e2e5856a93605865f420c6648d99929c4117320aad0774b1d35", "caller": {"user": "clerk", "roles": ["staff"], "conversation": "talk-1"}, "params": {}, "dry_run": false, "fingerprint": null, "allowed": {"timeout": 30, "cpu_time": 30, "memory": 536870912, "processes": 64, "disk": 268435456, "output": 1048576, "concurrency": 8}, "fix_by": null, "status": "success", "code": null, "summary": "notes ran show.", "data": ["once\n", "once\n"], "files": [], "denied": [], "connections": [], "logs": {"stdout": "", "stderr": ""}, "traceback": null}');
    INSERT INTO "calls" VALUES(4,'6e9ee6bcc7025e028059694af6e26ad5',NULL,1.79870339986018848424e+09,'desk',NULL,'shred',NULL,99,'clerk','talk-1','1bfb1f333c0d08674e967bb6e2643a8b','{"trace_id": "6e9ee6bcc7025e028059694af6e26ad5", "skill": "desk", "version": null, "action": "shred", "engine": "native", "duration_ms": 99, "cpu_ms": 17, "peak_memory_bytes": 11300864, "limits": {"timeout": "enforced", "cpu_time": "enforced", "memory": "enforced", "processes": "enforced", "disk": "enforced", "output": "enforced", "concurrency": "enforced"}, "start": "cold", "confirmed_by": "the host''s prompt", "call_id": "7692abb277743a99", "parent_id": null, "started": 1798703399.8601885, "source": "/tmp/skill-runner-released/skills/desk", "digest": "cb1683fd49fc53ea48f11ee9da412eb1d6726d7c2a377947cf27e02e26dddc6a", "caller": {"user": "clerk", "roles": ["staff"], "conversation": "talk-1"}, "params": {"file": "inbox/old.txt", "why": "", "to": "out"}, "dry_run": false, "fingerprint": "1bfb1f333c0d08674e967bb6e2643a8b", "allowed": {"timeout": 120.0, "cpu_time": 45.5, "memory": 1073741824, "processes": 64, "disk": 268435456, "output": 1048576, "concurrency": 8}, "fix_by": null, "status": "success", "code": null, "summary": "desk ran shred.", "data": ["once\n", "once\n"], "files": [], "denied": [], "connections": [], "logs": {"stdout": "", "stderr": ""}, "traceback": null}');
    INSERT INTO "calls" VALUES(5,'5b9a9df552ed83276d7554add65358b1',NULL,1.79870339996355128289e+09,'notes',NULL,'wipe','confirmation_required',53,NULL,NULL,NULL,'{"trace_id": "5b9a9df552ed83276d7554add65358b1", "skill": "notes", "version": null, "action": "wipe", "engine": "native", "duration_ms": 53, "cpu_ms": 0, "peak_memory_bytes": 0, "limits": {"timeout": "enforced", "cpu_time": "enforced", "memory": "enforced", "processes": "enforced", "disk": "enforced", "output": "enforced", "concurrency": "enforced"}, "call_id": "182c7e2e2fec5a34", "parent_id": null, "started": 1798703399.9635513, "source": "/tmp/skill-runner-released/skills/notes", "digest": "1fd8630a26dd6e2e5856a93605865f420c6648d99929c4117320aad0774b1d35", "caller": {"user": null, "roles": [], "conversation": null}, "params": {}, "dry_run": false, "fingerprint": null, "allowed": null, "fix_by": "caller", "status": "error", "code": "confirmation_required", "summary": "notes''s action wipe is destructive, and needs a person to confirm these parameters.", "data": {"error": "notes''s action wipe is destructive, and needs a person to confirm these parameters.", "code": "confirmation_required", "suggestion": "Ask the user to run `runner confirm 29ef78b56d449af16508` in a terminal of their own. Then call again with the same parameters. A dry run needs no confirmation.", "retryable": false, "fix_by": "caller", "confirmation_id": "29ef78b56d449af16508"}, "files": [], "denied": [], "connections": [], "logs": null, "traceback": null}');
    INSERT INTO "calls" VALUES(6,'f007c72aa3ef1f44849b8afb7f5a58e2',NULL,1.79870340001736783979e+09,'notes',NULL,'wipe','confirmation_required',5,NULL,NULL,NULL,'{"trace_id": "f007c72aa3ef1f44849b8afb7f5a58e2", "skill": "notes", "version": null, "action": "wipe", "engine": "native", "duration_ms": 5, "cpu_ms": 0, "peak_memory_bytes": 0, "limits": {"timeout": "enforced", "cpu_time": "enforced", "memory": "enforced", "processes": "enforced", "disk": "enforced", "output": "enforced", "concurrency": "enforced"}, "call_id": "7dc66490faaad482", "parent_id": null, "started": 1798703400.0173678, "source": "/tmp/skill-runner-released/skills/notes", "digest": "1fd8630a26dd6e2e5856a93605865f420c6648d99929c4117320aad0774b1d35", "caller": {"user": null, "roles": [], "conversation": null}, "params": {}, "dry_run": false, "fingerprint": null, "allowed": null, "fix_by": "caller", "status": "error", "code": "confirmation_required", "summary": "notes''s action wipe is destructive, and needs a person to confirm these parameters.", "data": {"error": "notes''s action wipe is destructive, and needs a person to confirm these parameters.", "code": "confirmation_required", "suggestion": "Ask the user to run `runner confirm c178ecbc177f72f39b69` in a terminal of their own. Then call again with the same parameters. A dry run needs no confirmation.", "retryable": false, "fix_by": "caller", "confirmation_id": "c178ecbc177f72f39b69"}, "files": [], "denied": [], "connections": [], "logs": null, "traceback": null}');
    INSERT INTO "calls" VALUES(7,'13fb7147a8ef84a91f375bbda240c815',NULL,1.79870340002244210242e+09,'desk',NULL,'shred','confirmation_required',5,'clerk','talk-1',NULL,'{"trace_id": "13fb7147a8ef84a91f375bbda240c815", "skill": "desk", "version": null, "action": "shred", "engine": "native", "duration_ms": 5, "cpu_ms": 0, "peak_memory_bytes": 0, "limits": {"timeout": "enforced", "cpu_time": "enforced", "memory": "enforced", "processes": "enforced", "disk": "enforced", "output": "enforced", "concurrency": "enforced"}, "call_id": "b8a40ceaf124d516", "parent_id": null, "started": 1798703400.022442, "source": "/tmp/skill-runner-released/skills/desk", "digest": "cb1683fd49fc53ea48f11ee9da412eb1d6726d7c2a377947cf27e02e26dddc6a", "caller": {"user": "clerk", "roles": ["staff"], "conversation": "talk-1"}, "params": {"file": "inbox/old.txt", "why": "\u00e9t\u00e9", "to": "out"}, "dry_run": false, "fingerprint": null, "allowed": null, "fix_by": "caller", "status": "error", "code": "confirmation_required", "summary": "desk''s action shred is destructive, and needs a person to confirm these parameters.", "data": {"error": "desk''s action shred is destructive, and needs a person to confirm these parameters.", "code": "confirmation_required", "suggestion": "Ask the user to run `runner confirm d07d04528a35df7d5532` in a terminal of their own. Then call again with the same parameters. A dry run needs no confirmation.", "retryable": false, "fix_by": "caller", "confirmation_id": "d07d04528a35df7d5532"}, "files": [], "denied": [], "connections": [], "logs": null, "traceback": null}');
    INSERT INTO "calls" VALUES(8,'9683791e9b685ae6d4f6b20fa1e5383d',NULL,1.79870340002772736553e+09,'greet','1.0.0','forget','confirmation_required',2,NULL,NULL,NULL,'{"trace_id": "9683791e9b685ae6d4f6b20fa1e5383d", "skill": "greet", "version": "1.0.0", "action": "forget", "engine": "native", "duration_ms": 2, "cpu_ms": 0, "peak_memory_bytes": 0, "limits": {"timeout": "enforced", "cpu_time": "enforced", "memory": "enforced", "processes": "enforced", "disk": "enforced", "output": "enforced", "concurrency": "enforced"}, "call_id": "2a075459d243e87f", "parent_id": null, "started": 1798703400.0277274, "source": "/tmp/skill-runner-released/skills/greet", "digest": "cd4295f00e9574fb2cfab25dbfed11f9879365d877b74468effe9223aa5c06f8", "caller": {"user": null, "roles": [], "conversation": null}, "params": {}, "dry_run": false, "fingerprint": null, "allowed": null, "fix_by": "caller", "status": "error", "code": "confirmation_required", "summary": "greet''s action forget is destructive, and needs a person to confirm these parameters.", "data": {"error": "greet''s action forget is destructive, and needs a person to confirm these parameters.", "code": "confirmation_required", "suggestion": "Ask the user to run `runner confirm 5bf05e18358ff16ad6df` in a terminal of their own. Then call again with the same parameters. A dry run needs no confirmation.", "retryable": false, "fix_by": "caller", "confirmation_id": "5bf05e18358ff16ad6df"}, "files": [], "denied": [], "connections": [], "logs": null, "traceback": null}');
    INSERT INTO "calls" VALUES(9,'bf8755b08a892a9153e87ee0a90e8a06',NULL,1.79870340003002715111e+09,'notes',NULL,'wipe','confirmation_required',4,'clerk','talk-1',NULL,'{"trace_id": "bf8755b08a892a9153e87ee0a90e8a06", "skill": "notes", "version": null, "action": "wipe", "engine": "native", "duration_ms": 4, "cpu_ms": 0, "peak_memory_bytes": 0, "limits": {"timeout": "enforced", "cpu_time": "enforced", "memory": "enforced", "processes": "enforced", "disk": "enforced", "output": "enforced", "concurrency": "enforced"}, "call_id": "9e38801eeae9138b", "parent_id": null, "started": 1798703400.0300272, "source": "/tmp/skill-runner-released/skills/notes", "digest": "1fd8630a26dd6e2e5856a93605865f420c6648d99929c4117320aad0774b1d35", "caller": {"user": "clerk", "roles": ["staff"], "conversation": "talk-1"}, "params": {}, "dry_run": false, "fingerprint": null, "allowed": null, "fix_by": "caller", "status": "error", "code": "confirmation_required", "summary": "notes''s action wipe is destructive, and needs a person to confirm these parameters.", "data": {"error": "notes''s action wipe is destructive, and needs a person to confirm these parameters.", "code": "confirmation_required", "suggestion": "Ask the user to run `runner confirm f3c0e9d8b5cb9efd8bee` in a terminal of their own. Then call again with the same parameters. A dry run needs no confirmation.", "retryable": false, "fix_by": "caller", "confirmation_id": "f3c0e9d8b5cb9efd8bee"}, "files": [], "denied": [], "connections": [], "logs": null, "traceback": null}');
    INSERT INTO "calls" VALUES(10,'6f6154ec884a67322f2cd144f37b6856',NULL,1.7987034011359829903e+09,'notes',NULL,'add',NULL,103,'remote',NULL,NULL,'{"trace_id": "6f6154ec884a67322f2cd144f37b6856", "skill": "notes", "version": null, "action": "add", "engine": "native", "duration_ms": 103, "cpu_ms": 25, "peak_memory_bytes": 11444224, "limits": {"timeout": "enforced", "cpu_time": "enforced", "memory": "enforced", "processes": "enforced", "disk": "enforced", "output": "enforced", "concurrency": "enforced"}, "start": "cold", "call_id": "ea762be72b1c25ca", "parent_id": null, "started": 1798703401.135983, "source": "/tmp/skill-runner-released/skills/notes", "digest": "1fd8630a26dd6e2e5856a93605865f420c6648d99929c4117320aad0774b1d35", "caller": {"user": "remote", "roles": ["operator"], "conversation": null}, "params": {"line": "once"}, "dry_run": false, "fingerprint": null, "allowed": {"timeout": 30, "cpu_time": 30, "memory": 536870912, "processes": 64, "disk": 268435456, "output": 1048576, "concurrency": 8}, "fix_by": null, "status": "success", "code": null, "summary": "notes ran add.", "data": ["once\n", "once\n"], "files": [], "denied": [], "connections": [], "logs": {"stdout": "", "stderr": ""}, "traceback": null}');
    INSERT INTO "calls" VALUES(11,'6deeba92dbc3cc94ac5e86b0dc82f2a2',NULL,1.79870340124424028392e+09,'notes',NULL,'wipe','confirmation_required',5,'remote',NULL,NULL,'{"trace_id": "6deeba92dbc3cc94ac5e86b0dc82f2a2", "skill": "notes", "version": null, "action": "wipe", "engine": "native", "duration_ms": 5, "cpu_ms": 0, "peak_memory_bytes": 0, "limits": {"timeout": "enforced", "cpu_time": "enforced", "memory": "enforced", "processes": "enforced", "disk": "enforced", "output": "enforced", "concurrency": "enforced"}, "call_id": "bb09707596c5eb8b", "parent_id": null, "started": 1798703401.2442403, "source": "/tmp/skill-runner-released/skills/notes", "digest": "1fd8630a26dd6e2e5856a93605865f420c6648d99929c4117320aad0774b1d35", "caller": {"user": "remote", "roles": ["operator"], "conversation": null}, "params": {}, "dry_run": false, "fingerprint": null, "allowed": null, "fix_by": "caller", "status": "error", "code": "confirmation_required", "summary": "notes''s action wipe is destructive, and needs a person to confirm these parameters.", "data": {"error": "notes''s action wipe is destructive, and needs a person to confirm these parameters.", "code": "confirmation_required", "suggestion": "Ask the user to run `runner confirm 0f5bc57d73e256a1ef22` in a terminal of their own. Then call again with the same parameters. A dry run needs no confirmation.", "retryable": false, "fix_by": "caller", "confirmation_id": "0f5bc57d73e256a1ef22"}, "files": [], "denied": [], "connections": [], "logs": null, "traceback": null}');
    CREATE TABLE confirmations (
        id TEXT PRIMARY KEY,
        expires REAL NOT NULL,
        question TEXT NOT NULL,
        confirmed_by TEXT
    );
    INSERT INTO "confirmations" VALUES('29ef78b56d449af16508',1.79870430001679491999e+09,'{"id": "29ef78b56d449af16508", "skill": "notes", "source": "/tmp/skill-runner-released/skills/notes", "action": "wipe", "description": "The notes skill.", "params": {}, "user": null, "workspace": "/tmp/skill-runner-released/workspace"}',NULL);
    INSERT INTO "confirmations" VALUES('c178ecbc177f72f39b69',1.79870430002196383476e+09,'{"id": "c178ecbc177f72f39b69", "skill": "notes", "source": "/tmp/skill-runner-released/skills/notes", "action": "wipe", "description": "The notes skill.", "params": {}, "user": null, "workspace": "/tmp/skill-runner-released/workspace"}',NULL);
    INSERT INTO "confirmations" VALUES('d07d04528a35df7d5532',1.79870430002725338941e+09,'{"id": "d07d04528a35df7d5532", "skill": "desk", "source": "/tmp/skill-runner-released/skills/desk", "action": "shred", "description": "The desk skill.", "params": {"file": "inbox/old.txt", "why": "\u00e9t\u00e9", "to": "out"}, "user": "clerk", "workspace": "/tmp/skill-runner-released/workspace"}',NULL);
    INSERT INTO "confirmations" VALUES('5bf05e18358ff16ad6df',1.79870430002953457827e+09,'{"id": "5bf05e18358ff16ad6df", "skill": "greet", "source": "/tmp/skill-runner-released/skills/greet", "action": "forget", "description": "The greet skill.", "params": {}, "user": null, "workspace": "/tmp/skill-runner-released/workspace"}',NULL);
    INSERT INTO "confirmations" VALUES('f3c0e9d8b5cb9efd8bee',1.7987043000366728305e+09,'{"id": "f3c0e9d8b5cb9efd8bee", "skill": "notes", "source": "/tmp/skill-runner-released/skills/notes", "action": "wipe", "description": "The notes skill.", "params": {}, "user": "clerk", "workspace": "/tmp/skill-runner-released/workspace"}','operator');
    INSERT INTO "confirmations" VALUES('0f5bc57d73e256a1ef22',1.79870430124901652339e+09,'{"id": "0f5bc57d73e256a1ef22", "skill": "notes", "source": "/tmp/skill-runner-released/skills/notes", "action": "wipe", "description": "The notes skill.", "params": {}, "user": "remote", "workspace": "/tmp/skill-runner-iclodcxi/work-yd6lwoo_"}',NULL);
    CREATE TABLE receipts (key TEXT PRIMARY KEY, expires REAL NOT NULL, request TEXT NOT NULL, result TEXT);
    INSERT INTO "receipts" VALUES('5f5900f53fe5972ae8484c1c94b16cff',1.79878979982945227619e+09,'04371142ba334f744970178397459189','{"status": "success", "data": ["once\n", "once\n"], "summary": "notes ran add.", "files": [], "denied": [], "meta": {"trace_id": "84e3734bd55cc80680e91ab81de48883", "skill": "notes", "version": null, "action": "add", "engine": "native", "duration_ms": 34, "cpu_ms": 21, "peak_memory_bytes": 11554816, "limits": {"timeout": "enforced", "cpu_time": "enforced", "memory": "enforced", "processes": "enforced", "disk": "enforced", "output": "enforced", "concurrency": "enforced"}, "start": "cold"}}');
    INSERT INTO "receipts" VALUES('1ac212993ee57b2a6b0965f6d5543a3b',1.79878980119853210456e+09,'71e0218e9304fdc0a7a31f3d4f2fc103','{"status": "success", "data": ["once\n", "once\n"], "summary": "notes ran add.", "files": [], "denied": [], "meta": {"trace_id": "6f6154ec884a67322f2cd144f37b6856", "skill": "notes", "version": null, "action": "add", "engine": "native", "duration_ms": 103, "cpu_ms": 25, "peak_memory_bytes": 11444224, "limits": {"timeout": "enforced", "cpu_time": "enforced", "memory": "enforced", "processes": "enforced", "disk": "enforced", "output": "enforced", "concurrency": "enforced"}, "start": "cold"}}');
    CREATE TABLE results (key TEXT PRIMARY KEY, expires REAL NOT NULL, size INTEGER NOT NULL, result TEXT);
    CREATE INDEX calls_by_trace ON calls (trace_id);
    CREATE INDEX calls_by_fingerprint ON calls (fingerprint) WHERE fingerprint IS NOT NULL;
    CREATE INDEX receipts_by_age ON receipts (expires);
    COMMIT;
  ? home/state/releases/3834390ed3d9b534dfd09f324bf33790/cd4295f00e9574fb2cfab25dbfed11f9879365d877b74468effe9223aa5c06f8/SKILL.md
  : |
    ---
    name: greet
    description: The greet skill.
    ---
    Call it.
  ? home/state/releases/3834390ed3d9b534dfd09f324bf33790/cd4295f00e9574fb2cfab25dbfed11f9879365d877b74468effe9223aa5c06f8/main.py
  : |
    def hello():
        return 'Hello from 1.0.0'

    def forget():
        pass
  ? home/state/releases/3834390ed3d9b534dfd09f324bf33790/cd4295f00e9574fb2cfab25dbfed11f9879365d877b74468effe9223aa5c06f8/policy.yaml
  : |
    read: [inbox/]
    limits: {timeout: 1m}
  ? home/state/releases/3834390ed3d9b534dfd09f324bf33790/cd4295f00e9574fb2cfab25dbfed11f9879365d877b74468effe9223aa5c06f8/skill.yaml
  : |
    version: 1.0.0
    actions:
      hello: {function: 'main:hello', effect: read}
      forget: {function: 'main:forget', effect: destructive}
  ? home/state/releases/3834390ed3d9b534dfd09f324bf33790/f6fd116e7dadabedcac954369ae47ea9c676886b7414951d39aad51b4adf4c7e/SKILL.md
  : |
    ---
    name: greet
    description: The greet skill.
    ---
    Call it.
  ? home/state/releases/3834390ed3d9b534dfd09f324bf33790/f6fd116e7dadabedcac954369ae47ea9c676886b7414951d39aad51b4adf4c7e/main.py
  : |
    def hello():
        return 'Hello from 1.1.0'

    def forget():
        pass
  ? home/state/releases/3834390ed3d9b534dfd09f324bf33790/f6fd116e7dadabedcac954369ae47ea9c676886b7414951d39aad51b4adf4c7e/policy.yaml
  : |
    read: [inbox/]
    limits: {timeout: 1m}
  ? home/state/releases/3834390ed3d9b534dfd09f324bf33790/f6fd116e7dadabedcac954369ae47ea9c676886b7414951d39aad51b4adf4c7e/skill.yaml
  : |
    version: 1.1.0
    actions:
      hello: {function: 'main:hello', effect: read}
      forget: {function: 'main:forget', effect: destructive}
  home/state/releases/3834390ed3d9b534dfd09f324bf33790/index.json: '{"format": 1, "source": "/tmp/skill-runner-released/skills/greet", "versions": {"1.0.0": {"digest": "cd4295f00e9574fb2cfab25dbfed11f9879365d877b74468effe9223aa5c06f8", "policy": {"read": [{"path": "inbox/", "folder": true}], "limits": [["timeout", 60.0]]}, "by": "operator", "at": "2026-12-31T07:49:59Z"}, "1.1.0": {"digest": "f6fd116e7dadabedcac954369ae47ea9c676886b7414951d39aad51b4adf4c7e", "policy": {"read": [{"path": "inbox/", "folder": true}], "limits": [["timeout", 60.0]]}, "by": "operator", "at": "2026-12-31T07:49:59Z"}}, "live": ["1.0.0"], "canary": {"version": "1.1.0", "percent": 40.0}, "rolled_back": []}'
  ? home/state/skill-state/1/6c2dbf70e7d19f2be074f8896416e848/9b0e310ab9aa54755f4abc05d63c85ac/dce52d90ef3bf4b49a316a564daf4cbc/notes.txt
  : |
    nobody's
  ? home/state/skill-state/1/6c2dbf70e7d19f2be074f8896416e848/9b0e310ab9aa54755f4abc05d63c85ac/f0a05a49a1c7812718d7f7c711b837ec/notes.txt
  : |
    nobody's
  ? home/state/skill-state/1/6c2dbf70e7d19f2be074f8896416e848/c40858f2aac646c8fd5896ded6fa7659/ce9ed974129363a68d9854130a0eba07
  : null
  ? home/state/skill-state/1/6c2dbf70e7d19f2be074f8896416e848/e23690ff023b34ab5a9a08c78120c426/dce52d90ef3bf4b49a316a564daf4cbc/notes.txt
  : |
    once
  ? home/state/skill-state/1/6c2dbf70e7d19f2be074f8896416e848/e23690ff023b34ab5a9a08c78120c426/f0a05a49a1c7812718d7f7c711b837ec/notes.txt
  : |
    once
  ? home/state/skill-state/1/90f5be4fadfb8e89f85d99ca7ef67d71/6db582f2b0694005b001f362f4685043/dce52d90ef3bf4b49a316a564daf4cbc/notes.txt
  : |
    once
  ? home/state/skill-state/1/90f5be4fadfb8e89f85d99ca7ef67d71/6db582f2b0694005b001f362f4685043/f0a05a49a1c7812718d7f7c711b837ec/notes.txt
  : |
    once
