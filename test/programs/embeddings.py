"""An OpenAI-compatible /v1/embeddings on loopback, with a real model. Needs onnxruntime, tokenizers and huggingface_hub."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"

tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
tokenizer.enable_truncation(256)
tokenizer.enable_padding()
session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))


def embed(texts):
    """The mean of each text's token vectors."""
    encoded = tokenizer.encode_batch(texts)
    ids = numpy.array([each.ids for each in encoded], dtype=numpy.int64)
    mask = numpy.array([each.attention_mask for each in encoded], dtype=numpy.int64)
    tokens = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0})[0]
    return ((tokens * mask[..., None]).sum(1) / mask.sum(1, keepdims=True)).tolist()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]
        data = [{"index": index, "embedding": vector} for index, vector in enumerate(embed(texts))]
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"data": data}).encode())


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(f"ready at http://127.0.0.1:{server.server_port}/v1", flush=True)
server.serve_forever()
