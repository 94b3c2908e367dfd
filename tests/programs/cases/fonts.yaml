needs: {programs: [fc-match, convert, soffice], apt: [fontconfig, imagemagick, libreoffice-writer]}
given: |
  mkdir -p ~/.local/share/fonts
  perl -0777 -pe 's/DejaVu/Person/g; s/D\0e\0j\0a\0V\0u/P\0e\0r\0s\0o\0n/g' \
    /usr/share/fonts/truetype/dejavu/DejaVuSerif.ttf > ~/.local/share/fonts/own.ttf
cases:
  match:
    run: fc-match 'Person Serif'
    prints: own.ttf
  in-a-picture:
    run: convert -font Person-Serif -pointsize 20 label:Hello -strip label.png
  in-a-document:
    given: printf %s '{\rtf1{\fonttbl{\f0 Person Serif;}}\f0 Hello}' > note.rtf
    run: soffice --headless --convert-to pdf note.rtf && pdffonts note.pdf
    prints: PersonSerif
