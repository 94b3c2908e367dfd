"""SmolLM2 Instruct behind llama.cpp's server. Its makers' safetensors are converted here, with numpy alone."""

import hashlib
import json
import os
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

from tests.support.lab import REPOSITORY, eventually
from tests.support.programs import required

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

# The model's own template drops the tools, and it calls none unless it has seen it done. So this one lists them, and
# acts out a call of each skill. llama.cpp works out from it how calls are spelt, and holds them to the schemas.
TEMPLATE = r"""
{%- macro turn(role, text) -%}{{- '<|im_start|>' + role + '\n' + text + '<|im_end|>\n' -}}{%- endmacro -%}
{%- macro spelt(name, arguments) -%}
  {{- '<tool_call>{"name": "' + name + '", "arguments": ' + (arguments | tojson) + '}</tool_call>' -}}
{%- endmacro -%}
{%- set has_preface = tools and messages[0].role == 'system' -%}
{%- if tools -%}
  {{- '<|im_start|>system\n' + (messages[0].content + '\n' if has_preface else '') + 'The tools:' -}}
  {%- for tool in tools -%}{{- '\n' + (tool.function | tojson) -}}{%- endfor -%}
  {{- '<|im_end|>\n' -}}
  {%- for tool in tools if tool.function.name != 'describe_skill' -%}
    {{- turn('user', tool.function.description[:100]) + turn('assistant', spelt(tool.function.name, {})) -}}
  {%- endfor -%}
{%- endif -%}
{%- for message in (messages[1:] if has_preface else messages) -%}
  {{- '<|im_start|>' + message.role + '\n' + (message.content or '') -}}
  {%- for call in message.tool_calls or [] -%}{{- spelt(call.function.name, call.function.arguments) -}}{%- endfor -%}
  {{- '<|im_end|>\n' -}}
{%- endfor -%}
{%- if add_generation_prompt -%}{{- '<|im_start|>assistant\n' -}}{%- endif -%}
"""


def converted():
    """The file is kept until this module changes."""
    digest = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]
    if not (path := REPOSITORY / f"build/models/smollm2-{digest}.gguf").exists():
        from huggingface_hub import snapshot_download

        source = snapshot_download(MODEL, allow_patterns=["config.json", "tokenizer.json", "model.safetensors"])
        path.parent.mkdir(parents=True, exist_ok=True)
        _convert(Path(source), unfinished := path.with_suffix(f".{os.getpid()}"))
        for older in path.parent.glob("smollm2-*.gguf"):
            older.unlink()
        unfinished.replace(path)
    return path


def _convert(source, target):
    import gguf

    config, tokenizer = (json.loads((source / name).read_bytes()) for name in ("config.json", "tokenizer.json"))
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    ids, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(TEMPLATE)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in _tensors(source / "model.safetensors"):
        if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbours, and the original two halves
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _tensors(path):
    """numpy has no BF16, which is the upper half of a float32."""
    import numpy

    with open(path, "rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        data = numpy.memmap(path, mode="r", offset=file.tell())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        assert entry["dtype"] == "BF16", name
        halves = numpy.asarray(data[slice(*entry["data_offsets"])]).view("<u2")
        yield name, (halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])


@contextmanager
def served(log, key, *options):
    """Gives the base URL."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [required("llama-server"), "--model", converted(), "--host", "127.0.0.1", "--port", str(port)]
    command += ["--api-key", key, "--offline", "--no-webui", "--jinja", "--parallel", "1", "--threads", "1"]
    # A build for any CPU converts 16-bit floats slowly, and this way attention goes to BLAS.
    command += ["--flash-attn", "off", "--cache-type-k", "f32", "--cache-type-v", "f32"]

    alone = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}  # threads that spin starve each other on busy cores

    def is_ready():
        assert server.poll() is None, log.read_text()[-3000:]
        with suppress(httpx2.TransportError):
            return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

    with open(log, "wb") as file, subprocess.Popen([*command, *options], stdout=file, stderr=file, env=alone) as server:
        try:
            eventually(is_ready, 120)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
