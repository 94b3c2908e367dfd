needs: {programs: [pdftotext, pdftoppm, pdfunite], apt: [poppler-utils]}
given: |
  cat > in.pdf <<'END'
  %PDF-1.4
  1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
  2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
  3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 200 100]/Contents 4 0 R
  /Resources<</Font<</F <</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
  4 0 obj <</Length 41>> stream
  BT /F 18 Tf 20 40 Td (Invoice 42) Tj ET
  endstream endobj
  trailer <</Root 1 0 R>>
  END
cases:
  text:
    run: pdftotext -layout in.pdf - && pdfinfo in.pdf
    policy: {read: [in.pdf]}
    prints: Invoice 42
  render-with-a-system-font:
    run: pdftoppm -png -r 72 in.pdf page && pdffonts -subst in.pdf
    prints: /usr/share/fonts
  join-and-split:
    given: pdftocairo -pdf in.pdf one.pdf
    run: pdfunite one.pdf one.pdf two.pdf && pdfseparate two.pdf part-%d.pdf
