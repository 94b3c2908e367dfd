needs: {programs: [soffice], apt: [libreoffice-writer, libreoffice-calc]}
cases:
  word-to-pdf:
    given: printf '# Report\n\nCafé *au lait*.\n' | pandoc -o report.docx
    run: soffice --headless --convert-to pdf report.docx && pdftotext report.pdf -
    prints: Café au lait
  recalculate:
    given: printf '2,3,=A1*B1\n' > sums.csv
    run: soffice --headless --convert-to xlsx sums.csv && soffice --headless --convert-to csv --outdir out sums.xlsx && cat out/*
    prints: 2,3,6
