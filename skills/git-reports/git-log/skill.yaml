version: 1.0.0
tags: [git, history]
use_when:
  - list the commits since Monday
  - 查看某几天的 Git 提交记录
needs: {programs: [git], apt: [git]}
actions:
  log:
    description: List the commits of some days, with their authors and the lines that they changed.
    function: main:log
    params:
      type: object
      properties:
        since:
          type: string
          minLength: 1
          description: The first day, as YYYY-MM-DD, today or yesterday. The same as until if left out.
        until:
          type: string
          default: today
          description: The last day, which is included.
        branch:
          type: string
          pattern: "^[^\\x00-\\x1f]+$"
          maxLength: 250
          default: HEAD
          description: A branch, tag or commit, whose history counts. HEAD is what is checked out.
    examples: # they run in a folder that is no repository
      - params: {since: 2026-01-05, until: 2026-01-11}
        expect: {status: error, data: {code: not_found}}
      - params: {until: 2026-02-30}
        expect: {status: error, data: {code: invalid_params}}
