version: 1.0.0
tags: [git, statistics]
use_when:
  - who made the most of these commits
  - 按作者和日期统计提交
not_for: [writing a message]
actions:
  summarise:
    description: Count commits and changed lines in all, for each author and for each day.
    function: main:summarise
    params:
      type: object
      required: [commits]
      properties:
        commits:
          type: array
          description: The commits, as git-log gives them.
          items:
            type: object
            additionalProperties: true
            required: [date, author, added, removed]
            properties:
              date: {type: string, pattern: "^[0-9]{4}-[0-9]{2}-[0-9]{2}"}
              author: {type: string}
              email: {type: string}
              merge: {type: boolean}
              added: {type: integer, minimum: 0}
              removed: {type: integer, minimum: 0}
    examples:
      - params:
          commits:
            - {date: "2026-01-05T09:30:00+01:00", author: A, added: 10, removed: 2}
            - {date: "2026-01-06T17:00:00+01:00", author: A, added: 5, removed: 0}
        expect: {data: {totals: {commits: 2, authors: 1, added: 15, removed: 2}}}
      - params: {commits: []}
        expect: {data: {totals: {commits: 0}}}
