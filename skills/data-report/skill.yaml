version: 1.1.0
tags: [data, csv, statistics, charts]
actions:
  report:
    description: Summarise a CSV file and write a report with tables and charts.
    function: main:report
    params:
      type: object
      required: [file]
      properties:
        file:
          type: string
          minLength: 1
          description: The CSV or TSV file.
        columns:
          type: array
          items: {type: string}
          description: The columns to report on, by name and in this order. All of them if left out.
        chart:
          type: string
          enum: [auto, histogram, bar, line, box, scatter, none]
          default: auto
          description: >-
            auto draws histograms of numbers and counts of text. bar draws means by the first text column.
            line follows the row order. scatter plots each column of numbers against the first.
        output:
          type: string
          minLength: 1
          default: report.html
          description: Where to write the report, ending in .html or .md. An existing file is replaced.
        encoding:
          type: string
          pattern: '^[\w .:-]+$'
          description: The file's encoding, such as cp1252. Not needed for UTF-8 or UTF-16.
        separator:
          type: string
          pattern: '^[^"\r\n]$'
          description: The character between cells. Commas, semicolons, tabs and pipes are found without it.
        decimal:
          type: string
          enum: [".", ","]
          description: The decimal mark. Only needed when the file leaves it open, as with 1,234 alone.
        header_line:
          type: integer
          minimum: 1
          maximum: 100000
          description: The line that holds the column names, counted from 1. Only needed if the wrong one is found.
        skip_lines:
          type: array
          items: {type: integer, minimum: 1}
          description: Lines to leave out, counted from 1. Only needed if a total or a note was counted as data.
        keep_lines:
          type: array
          items: {type: integer, minimum: 1}
          description: Lines to count as data. Only needed if one was left out as a total or a note.
        dash:
          type: string
          enum: [zero, missing]
          description: What a dash among numbers means. If left out, it is zero beside a currency and missing alone.
    examples:
      - params: {file: examples/penguins.csv}
        expect: {data: {rows: 344}}
      - params:
          file: examples/penguins.csv
          columns: [species, body_mass_g]
          chart: bar
          output: mass.md
        expect: {data: {charts: 1, columns: {body_mass_g: {median: 4050, missing: 2}}}}
