needs: {programs: [pandoc], apt: [pandoc]}
given: |
  printf -- '---\ntitle: Notes\n---\n# Café\n\n| a | b |\n|---|---|\n| 1 | 2 |\n' > notes.md
cases:
  to-html:
    run: pandoc -s --toc notes.md
    prints: <td>2</td>
  to-word-and-back:
    run: pandoc notes.md -o notes.docx && pandoc notes.docx -t gfm
    prints: "# Café"
  to-slides:
    run: pandoc notes.md -o notes.pptx
  without-a-write-grant:
    run: pandoc notes.md -o notes.html
    policy: {read: [notes.md]}
    refused: {cause: notes.html, line: "write: [notes.html]"}
