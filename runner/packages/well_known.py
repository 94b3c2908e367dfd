"""Which package provides a well-known module."""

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
    "pkg_resources": "setuptools",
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
_PACKAGES = {name: name for name in _SAME_NAME.split()} | _OTHER_NAME


def package_for(module: str) -> str | None:
    steps = module.split(".")
    return _PACKAGES.get(".".join(steps[:2])) or _PACKAGES.get(steps[0])
