"""Converts a SmolLM2 checkpoint (bf16 safetensors) to f16 GGUF with numpy alone.

to_gguf.py MODEL_FOLDER OUT.gguf
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np

Settings = dict[str, Any]


def add_shape(writer: gguf.GGUFWriter, config: Settings) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def add_tokenizer(writer: gguf.GGUFWriter, config: Settings, tokenizer: Settings) -> None:
    vocab, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["id"] for token in tokenizer["added_tokens"] if token["special"]}
    control, normal = gguf.TokenType.CONTROL, gguf.TokenType.NORMAL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocab, key=vocab.get))
    writer.add_token_types([int(control if i in special else normal) for i in range(len(vocab))])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def add_tensors(writer: gguf.GGUFWriter, config: Settings, weights: Path) -> None:
    raw = np.memmap(weights, mode="r")
    header_end = 8 + int(raw[:8].view("<u8")[0])
    header, data = json.loads(bytes(raw[8:header_end])), raw[header_end:]
    header.pop("__metadata__", None)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, meta in header.items():
        if meta["dtype"] != "BF16":
            sys.exit(f"{name} is {meta['dtype']}, and only BF16 can be converted")
        start, end = meta["data_offsets"]
        bits = np.array(data[start:end]).view("<u2").astype("<u4") << 16
        tensor = bits.view("<f4").reshape(meta["shape"])
        if heads := rotary.get(name.split(".")[-2]):
            # llama.cpp interleaves the two halves of each rotary head.
            halves = tensor.reshape(heads, 2, -1, tensor.shape[1])
            tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
        if tensor.ndim > 1:
            tensor = tensor.astype("<f2")
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), tensor)


def convert(folder: Path, out: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(out, "llama")
    add_shape(writer, config)
    add_tokenizer(writer, config, json.loads((folder / "tokenizer.json").read_bytes()))
    add_tensors(writer, config, folder / "model.safetensors")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
