"""Run a command with all-MiniLM-L6-v2 behind a loopback OpenAI-compatible endpoint, and Milvus Lite turned on.

    python tests/bench/embedding_server.py python tests/bench/recall.py DATA

Needs numpy, onnxruntime, tokenizers<1 and huggingface_hub, which downloads the model (90 MB) on first use.
"""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.endpoint import Endpoint

MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
MAX_TOKENS = 256


def encoder():
    """A function from a text to its unit vector."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)

    @cache
    def encode(text):
        ids = np.array([tokenizer.encode(text).ids])
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = session.run(None, given)[0][0].mean(0)
        return mean / np.linalg.norm(mean)

    return encode


def main(command):
    encode = encoder()
    with Endpoint(lambda text: encode(text).tolist(), DIMENSIONS, MODEL) as endpoint:
        return subprocess.call(command, env={**os.environ, **endpoint.env, "EXPCAP_RETRIEVAL_BACKEND": "milvus-lite"})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
