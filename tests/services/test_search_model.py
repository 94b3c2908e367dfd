"""Search with a real embedding model, which ONNX Runtime runs."""

import json
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from runner import Failure, Runner
from tests.support.lab import Lab, write

MODEL = "Xenova/all-MiniLM-L6-v2"
REQUEST = "do I need an umbrella"
SKILLS = {"sky": "Gives the weather forecast.", "joiner": "Merges PDF invoices.", "chef": "Suggests dinner recipes."}
GENERAL, TRANSFORMER = "config_sentence_transformers.json", "sentence_bert_config.json"
POOLING, WEIGHTS = "1_Pooling/config.json", "onnx/model.onnx"


def add(desk, name, description, **manifest):
    text = f"---\nname: {name}\ndescription: {json.dumps(description)}\n---\n"
    desk.skill({"SKILL.md": text, "skill.yaml": json.dumps(manifest)}, name)


def add_the_usual(desk):
    for name, description in SKILLS.items():
        add(desk, name, description)


def search(desk, query=REQUEST, **filters):
    """With a new runner, which sees changes to the model."""
    with Runner([desk.skills], desk.workspace, config=desk.config) as runner:
        return {hit["name"]: hit["score"] for hit in runner.search(query, **filters)}


def first_by_command(desk, **variables):
    done = desk.cli("search", REQUEST, "--json", env=os.environ | variables)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)[0]["name"]


@pytest.fixture(scope="module")
def downloaded(tmp_path_factory):
    """The variables that name the model, and a cache that its first use has filled."""
    variables = {"RUNNER_SEARCH_MODEL": MODEL, "HF_HUB_CACHE": str(tmp_path_factory.mktemp("hub"))}
    with Lab(tmp_path_factory.mktemp("first"), "auto") as desk:
        add_the_usual(desk)
        assert first_by_command(desk, **variables) == "sky"
    return variables


@pytest.fixture
def model(downloaded, tmp_path, monkeypatch):
    """Names a folder with the export and its original's settings. Gives a function that replaces or removes files."""
    folder = tmp_path / "my [model]"
    for owner in ("sentence-transformers", "Xenova"):
        [snapshot] = Path(downloaded["HF_HUB_CACHE"]).glob(f"models--{owner}--*/snapshots/*")
        for file in filter(os.path.isfile, snapshot.rglob("*")):
            (link := folder / file.relative_to(snapshot)).parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(file.resolve())
    monkeypatch.setenv("RUNNER_SEARCH_MODEL", str(folder))

    def change(files):
        for name, content in files.items():
            (folder / name).unlink(missing_ok=True)
            if content is not None:
                write(folder / name, content if isinstance(content, bytes) else json.dumps(content))

    change.folder = folder
    return change


@pytest.fixture
def empty_hub():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.variables = [], {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_it_finds_what_words_cannot(desk, model, monkeypatch):
    add_the_usual(desk)
    assert next(iter(search(desk))) == "sky"
    monkeypatch.delenv("RUNNER_SEARCH_MODEL")
    assert search(desk) == {}


def test_names_filters_not_for_and_priority_keep_their_meaning(desk, model):
    add(desk, "x/reader", "Reads PDF text.", not_for="scanned PDF", tags=["x"])
    add(desk, "y/reader", "Reads PDF text.", priority=-5, tags=["y"])
    add(desk, "pdf", "Other.", priority=-10)

    def score(query, tag):
        [only] = search(desk, query, tags=[tag]).values()
        return only

    assert score("read PDF text", "y") == pytest.approx(0.9 * score("read PDF text", "x"), abs=0.002)
    assert score("read scanned PDF text", "y") / 0.9 > score("read scanned PDF text", "x") + 0.1
    assert next(iter(search(desk, "pdf"))) == "pdf"


def test_one_weights_file_is_downloaded_and_no_code(downloaded):
    files = filter(os.path.isfile, Path(downloaded["HF_HUB_CACHE"]).glob("*/snapshots/**/*"))
    assert [file.name for file in files if file.suffix != ".json"] == ["model.onnx"]


def test_a_downloaded_model_needs_no_hub(desk, downloaded, empty_hub):
    add_the_usual(desk)
    assert first_by_command(desk, **downloaded, **empty_hub.variables) == "sky" and not empty_hub.asked
    assert first_by_command(desk, **downloaded, HF_HUB_OFFLINE="1", RUNNER_HOME=str(desk.folder / "new")) == "sky"


def test_an_export_takes_no_settings_from_a_model_of_another_name(desk, downloaded, tmp_path):
    add_the_usual(desk)
    for cached in Path(downloaded["HF_HUB_CACHE"]).glob("models--*"):
        (link := tmp_path / "hub" / cached.name.replace("Xenova--all", "Xenova--tuned")).parent.mkdir(exist_ok=True)
        link.symlink_to(cached)
    name = MODEL.replace("all", "tuned")
    variables = {"RUNNER_SEARCH_MODEL": name, "HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    assert "no modules.json" in desk.cli("search", REQUEST, env=os.environ | variables).stderr


def test_a_wrong_name_is_named(desk, empty_hub):
    add_the_usual(desk)
    done = desk.cli("search", REQUEST, env=os.environ | empty_hub.variables | {"RUNNER_SEARCH_MODEL": "no/such"})
    assert done.returncode == 1 and "no/such cannot be loaded" in done.stderr and "Traceback" not in done.stderr


def test_pytorch_is_not_imported_and_telemetry_is_off(desk, model):
    """Also where PyTorch seems to be installed."""
    add_the_usual(desk)
    for package in ("torch", "sentence_transformers"):
        desk.write(f"{package}.py", "import os; os._exit(3)")
    program = f"""
import os, sys
from runner import Runner
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
def watch(event, given):
    if event == "import" and given[0] == "onnxruntime" and os.environ.get("ORT_DISABLE_TELEMETRY") != "1":
        os._exit(4)
sys.addaudithook(watch)
print(Runner([{str(desk.skills)!r}], config={str(desk.config)!r}).search({REQUEST!r})[0]["name"])
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=desk.workspace, text=True) == "sky\n"


def test_a_models_settings_give_the_cosines_that_sentence_transformers_gives(desk, model):
    """The figures are from its release 6.3, with the original's weights. One folder and one cache serve for all."""
    add(desk, "sky", ("Gives the weather forecast. " * 30 + "Warns of rain and storms. " * 30).strip())
    cases = [
        ({}, 0.2051),
        ({POOLING: {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}}, 0.7283),
        ({POOLING: {"pooling_mode": "max"}}, 0.7086),
        ({GENERAL: {"prompts": {"query": "query: ", "document": "passage: "}}}, 0.2234),
        ({GENERAL: {"prompts": {"all": "topic: "}, "default_prompt_name": "all"}}, 0.3335),
        ({GENERAL: {"truncate_dim": 64}}, 0.1640),
        ({TRANSFORMER: {"max_seq_length": 8}}, 0.2493),
        ({TRANSFORMER: {"module_output_name": "token_embeddings"}}, 0.1857),
        ({TRANSFORMER: b'\xef\xbb\xbf{\r\n\t"max_seq_length": 8\r\n}'}, 0.2493),
    ]
    for files, cosine in cases:
        before = {name: (model.folder / name).read_bytes() for name in files}
        model(files)
        assert search(desk)["sky"] / 10 == pytest.approx(cosine, abs=0.0003), files
        model(before)


def test_vectors_are_kept(desk, model, monkeypatch):
    from runner.catalog.search.models.with_onnx import OnnxEncoder

    add_the_usual(desk)
    before, read, encode = search(desk), [], OnnxEncoder.encode
    monkeypatch.setattr(OnnxEncoder, "encode", lambda *given: read.append(given[1]) or encode(*given))
    add(desk, "new", "Counts sheep.")
    assert search(desk).items() >= before.items() and read == [REQUEST, "new: Counts sheep."]


def test_the_runners_of_a_process_load_it_once(desk, model, monkeypatch):
    from runner.catalog.search.models.with_onnx import OnnxEncoder

    add_the_usual(desk)
    loads, load = [], OnnxEncoder.__init__
    monkeypatch.setattr(OnnxEncoder, "__init__", lambda *given: loads.append(1) or load(*given))
    with ThreadPoolExecutor(4) as threads:
        assert [next(iter(found)) for found in threads.map(search, [desk] * 4)] == ["sky"] * 4
    assert loads == [1]


def test_a_fork_during_a_search_can_search(desk, model):
    add_the_usual(desk)
    program = f"""
import os, signal
from runner import Runner
from runner.catalog.search.models.loading import SHELF
runner = Runner([{str(desk.skills)!r}], config={str(desk.config)!r})
runner.search("x")
SHELF.in_use.acquire()
if not os.fork():
    signal.alarm(120)
    print(runner.search({REQUEST!r})[0]["name"], flush=True)
    os._exit(0)
os.wait()
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=desk.workspace, text=True) == "sky\n"


def test_weights_may_lie_at_the_top(desk, model):
    add_the_usual(desk)
    shutil.move(model.folder / WEIGHTS, model.folder)
    assert next(iter(search(desk))) == "sky"


def modules(*names):
    return [{"type": f"sentence_transformers.models.{name}", "path": ""} for name in names]


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({WEIGHTS: None}, "no onnx/model.onnx or model.onnx"),
        ({WEIGHTS: b"half a download"}, "model.onnx failed"),
        ({"tokenizer.json": None}, "no tokenizer.json"),
        ({"tokenizer.json": b'{"version'}, "tokenizer.json is not JSON"),
        ({"modules.json": None}, "no modules.json"),
        ({"modules.json": {}}, "modules.json holds no list"),
        ({"modules.json": modules("Transformer", "Pooling", "Dense")}, "the modules Transformer, Pooling, Dense"),
        ({POOLING: None}, "does not say how its vectors are pooled"),
        ({POOLING: {"pooling_mode_lasttoken": True}}, "pooling by lasttoken"),
        ({POOLING: {"pooling_mode": ["cls", "mean"]}}, "pooling by cls and mean"),
        ({POOLING: {"pooling_mode": "mean", "include_prompt": False}, GENERAL: {"prompts": {"query": "q"}}}, "prompt"),
        ({TRANSFORMER: {"query_length": 32}}, "the setting query_length"),
        (dict.fromkeys([TRANSFORMER, "config.json", "tokenizer_config.json"]), "how many tokens"),
        ({TRANSFORMER: {"max_seq_length": 1000}}, "cannot be run"),
    ],
)
def test_what_cannot_be_followed_is_refused(desk, model, files, problem):
    add(desk, "long", "a " * 600)
    model(files)
    with pytest.raises(Failure) as raised:
        search(desk)
    assert raised.value.code == "service_unavailable"
    raised.match(problem)


@pytest.mark.parametrize("package", ["onnxruntime", "tokenizers", "huggingface_hub.constants"])
def test_a_missing_extra_is_named(desk, model, monkeypatch, package):
    add_the_usual(desk)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(Failure) as raised:
        search(desk)
    assert "sandboxed-skill-runner[onnx]" in raised.value.suggestion
