"""Well-known programs, each with the Debian package that gives an image it. A package's main program comes first."""

DEBIAN_PACKAGES: dict[str, str | None] = {
    **{name: name for name in ("clang", "cmake", "curl", "ffmpeg", "gcc", "g++", "gifsicle", "git", "gnuplot", "jq")},
    **{name: name for name in ("make", "pandoc", "qpdf", "shellcheck", "sqlite3", "unzip", "wget", "zip")},
    **dict.fromkeys(("pdftotext", "pdftoppm", "pdfimages", "pdfinfo"), "poppler-utils"),
    **dict.fromkeys(("soffice", "libreoffice"), "libreoffice"),
    "convert": "imagemagick",
    "dot": "graphviz",
    "exiftool": "libimage-exiftool-perl",
    "ffprobe": "ffmpeg",
    "gs": "ghostscript",
    "node": None,  # an image gets it by the program's name
    "pdflatex": "texlive-latex-base",
    "rg": "ripgrep",
    "rsvg-convert": "librsvg2-bin",
    "tesseract": "tesseract-ocr",
    "xmllint": "libxml2-utils",
}
