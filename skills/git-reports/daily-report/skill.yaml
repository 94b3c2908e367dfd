version: 1.0.0
tags: [git, report]
use_when:
  - what did we get done yesterday, for the stand-up
  - 根据 Git 提交记录生成日报
actions:
  report:
    description: Write a report of one day's commits.
    function: main:report
    params:
      type: object
      properties:
        date:
          type: string
          default: today
          description: The day, as YYYY-MM-DD, today or yesterday.
        branch:
          type: string
          pattern: "^[^\\x00-\\x1f]+$"
          maxLength: 250
          default: HEAD
          description: A branch, tag or commit, whose history counts. HEAD is what is checked out.
        output:
          type: string
          minLength: 1
          default: daily-report.html
          description: Where to write the report, ending in .html or .md. An existing file is replaced.
    examples: # they run in a folder that is no repository
      - params: {date: yesterday}
        expect: {status: error, data: {code: not_found}}
      - params: {date: 2026-02-30}
        expect: {status: error, data: {code: invalid_params}}
