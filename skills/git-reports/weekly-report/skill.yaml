version: 1.0.0
tags: [git, report]
use_when:
  - what did the team get done last week
  - 根据 Git 提交记录生成周报
actions:
  report:
    description: Write a report of one week's commits, from Monday to Sunday.
    function: main:report
    params:
      type: object
      properties:
        week:
          type: string
          default: this
          description: An ISO week such as 2026-W01, any day in it as YYYY-MM-DD, this or last.
        branch:
          type: string
          pattern: "^[^\\x00-\\x1f]+$"
          maxLength: 250
          default: HEAD
          description: A branch, tag or commit, whose history counts. HEAD is what is checked out.
        output:
          type: string
          minLength: 1
          default: weekly-report.html
          description: Where to write the report, ending in .html or .md. An existing file is replaced.
    examples: # they run in a folder that is no repository
      - params: {week: last, output: week.md}
        expect: {status: error, data: {code: not_found}}
      - params: {week: 2025-W53}
        expect: {status: error, data: {code: invalid_params}}
