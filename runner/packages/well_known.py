"""Which package provides a well-known module. No other is ever proposed, since anyone can publish under a free name."""

_SAME_NAME = """
    aiohttp altair anndata anthropic astropy boto3 botocore bokeh certifi chardet click cobra cryptography dask datasets
    deepchem defusedxml django duckdb fastapi flask geopandas h5py httpx huggingface_hub imageio jax jinja2 joblib
    jsonschema keras lightgbm lightning loguru lxml markdown matplotlib mcp nbformat networkx nltk numba numpy openai
    openpyxl packaging pandas paramiko pdf2image pdfplumber playwright plotly polars psutil pyarrow pydantic pydicom
    pygments pymatgen pymc pymongo pymupdf pypdf pysam pytesseract pytest pytz rdkit redis regex reportlab requests rich
    scanpy scipy seaborn selenium setuptools shapely simpy spacy sqlalchemy statsmodels sympy tabulate tenacity
    tensorflow tiktoken toml tomli tomlkit torch torchvision tqdm transformers typer typing_extensions urllib3 uvicorn
    websockets xarray xgboost xlrd xlsxwriter xmltodict zarr
"""
_OTHER_NAME = {
    "attr": "attrs",
    "Bio": "biopython",
    "bs4": "beautifulsoup4",
    "Crypto": "pycryptodome",
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "dns": "dnspython",
    "docx": "python-docx",
    "dotenv": "python-dotenv",
    "fitz": "pymupdf",
    "frontmatter": "python-frontmatter",
    "git": "gitpython",
    "github": "pygithub",
    "google.genai": "google-genai",
    "google.generativeai": "google-generativeai",
    "google.protobuf": "protobuf",
    "googleapiclient": "google-api-python-client",
    "grpc": "grpcio",
    "jwt": "pyjwt",
    "magic": "python-magic",
    "mpl_toolkits": "matplotlib",
    "OpenSSL": "pyopenssl",
    "PIL": "pillow",
    "pkg_resources": "setuptools<81",  # later ones drop it
    "pptx": "python-pptx",
    "psycopg2": "psycopg2-binary",
    "PyPDF2": "pypdf2",
    "ruamel.yaml": "ruamel.yaml",
    "scvi": "scvi-tools",
    "serial": "pyserial",
    "skbio": "scikit-bio",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "slugify": "python-slugify",
    "umap": "umap-learn",
    "websocket": "websocket-client",
    "yaml": "pyyaml",
    "yara": "yara-python",
    "yara_x": "yara-x",
    "zmq": "pyzmq",
}
_ON_NPM = """
    @anthropic-ai/sdk @babel/core @babel/parser @modelcontextprotocol/sdk @octokit/rest @playwright/test adm-zip ajv
    archiver axios better-sqlite3 canvas chalk cheerio commander csv-parse csv-stringify d3 date-fns dayjs docx dotenv
    esbuild exceljs execa express fast-glob fast-xml-parser fs-extra glob gray-matter handlebars inquirer is-number jimp
    js-yaml jsdom jszip lodash luxon mammoth markdown-it marked mermaid minimatch minimist moment node-fetch openai ora
    papaparse pdf-lib pdf-parse pdfjs-dist pdfkit pg playwright playwright-core pptxgenjs prettier puppeteer
    puppeteer-core react react-dom react-icons semver sharp turndown typescript undici uuid ws xlsx xml2js yaml yargs
    zod
"""
_PACKAGES = {name: name for name in _SAME_NAME.split()} | _OTHER_NAME


def package_for(module: str) -> str | None:
    steps = module.split(".")
    return _PACKAGES.get(".".join(steps[:2])) or _PACKAGES.get(steps[0])


def is_known_to_npm(package: str) -> bool:
    return package in _ON_NPM.split()
