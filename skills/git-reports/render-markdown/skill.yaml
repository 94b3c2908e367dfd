version: 1.0.0
tags: [markdown, html]
use_when:
  - turn these notes into a web page
  - 把 Markdown 转换成 HTML 网页
actions:
  render:
    description: Write Markdown, given as text or as a file, as one HTML page.
    function: main:render
    params:
      type: object
      oneOf: [{required: [markdown]}, {required: [file]}]
      properties:
        markdown: {type: string, description: The text to render.}
        file: {type: string, minLength: 1, description: A UTF-8 file to render instead.}
        title: {type: string, description: For the browser's tab. The output's name if left out.}
        output:
          type: string
          minLength: 1
          default: page.html
          description: Where to write the page, ending in .html. An existing file is replaced.
    examples:
      - params: {markdown: "# Hello"}
        expect: {data: {output: page.html}}
      - params: {file: examples/notes.md, output: notes.html}
        expect: {data: {output: notes.html}}
