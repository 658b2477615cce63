"""Writes a SmolLM2 model from Hugging Face as a GGUF file, for llama.cpp to quantise.

llama.cpp's own converter needs PyTorch, which is many times the size of the model that CI uses.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

# NumPy has no bfloat16, so a tensor is held as its bits.
Bfloat16 = NDArray[np.uint16]


def read_tensors(path: Path) -> Iterator[tuple[str, Bfloat16]]:
    """A safetensors file is the length of a JSON header, the header, and the data."""
    data = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    header = json.loads(data[8:start].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            raise SystemExit(f"{path}: {name} is {entry['dtype']}, not BF16.")
        first, end = entry["data_offsets"]
        bits = data[start + first : start + end].view(np.uint16)
        yield name, bits.reshape(entry["shape"])


def interleave_halves(weights: Bfloat16, heads: int) -> Bfloat16:
    """Transformers rotates the two halves of a head together, and llama.cpp adjacent pairs."""
    halves = weights.reshape(heads, 2, -1, weights.shape[1])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    heads = config["num_attention_heads"]
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads)
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.__getitem__)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    control, normal = gguf.TokenType.CONTROL, gguf.TokenType.NORMAL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([control if text in special else normal for text in tokens])
    writer.add_add_bos_token(False)
    # The merges, the ids of the special tokens, and the chat template.
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def add_weights(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for source, bits in read_tensors(folder / "model.safetensors"):
        name = names.get_name(source, try_suffixes=[".weight"])
        if name is None:
            raise SystemExit(f"{folder}: a Llama model has no tensor {source}.")
        if name.endswith("attn_q.weight"):
            bits = interleave_halves(bits, config["num_attention_heads"])
        elif name.endswith("attn_k.weight"):
            bits = interleave_halves(bits, config["num_key_value_heads"])
        if bits.ndim == 1:
            # llama.cpp takes norms only as float32, whose upper half is a bfloat16.
            writer.add_tensor(name, (bits.astype(np.uint32) << 16).view(np.float32))
        else:
            writer.add_tensor(name, bits, raw_dtype=gguf.GGMLQuantizationType.BF16)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the model's downloaded files")
    parser.add_argument("output", type=Path, help="the GGUF file to write")
    arguments = parser.parse_args()

    config = json.loads((arguments.folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(arguments.output, "llama")
    add_architecture(writer, config)
    add_tokenizer(writer, arguments.folder)
    add_weights(writer, arguments.folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
