"""Fetches a text model as ONNX, and cuts its inputs from a novel.

    pip install huggingface_hub 'tokenizers<1' onnx  # and, except for minilm: torch transformers
    python examples/prepare.py sentencepiece         # its source holds the novel
    python examples/rank/prepare.py minilm

It writes, under examples/rank/data/MODEL:

    model.onnx
    inputs/, held-out/   passages that fill the sequence, from the novel's first half and from its second
    licence.npz          a passage of another kind of text: the licence that follows the novel
    padded.npz           one short sentence, padded to the same length
    good-mask.npz        a passage of 384 tokens
    bad-mask.npz         the same, with the numbers 11 to 394 for its attention mask
    finite-fill.onnx     for a BERT: the same weights, with masked scores lowered by 10,000 and not by 3.4e38

distilgpt2 has no padding token, and gets none of the last four.
"""

import argparse
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

HERE = Path(__file__).resolve().parent
MODELS = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"),
    "bert-base": ("google-bert/bert-base-uncased", "86b5e0934494bd15c9632b12f734a8a67f723594"),
    "bert-large": ("google-bert/bert-large-uncased", "6da4b6a26a1877e173fca3225479512db81a5e5b"),
    "distilgpt2": ("distilbert/distilgpt2", "2290a62682d06624634c1f46a6ad5be0f47f38aa"),
}
INPUTS = ["input_ids", "attention_mask", "token_type_ids"]
BAD_MASK = np.arange(11, 395)[None]


def export(module, inputs, output, folder):
    import torch

    path = folder / "model.onnx"
    torch.onnx.export(
        module.eval(),
        tuple(torch.ones(1, 8, dtype=torch.int64) for _ in inputs),
        path,
        input_names=inputs,
        output_names=[output],
        dynamic_axes={name: {0: "batch", 1: "tokens"} for name in [*inputs, output]},
        opset_version=17,
        dynamo=False,
    )
    (folder / "weights.bin").unlink(missing_ok=True)  # onnx would append to it
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights.bin")
    return path


def export_gpt2(repository, revision, folder):
    import torch
    from transformers import GPT2LMHeadModel

    class Decoder(torch.nn.Module):
        """Takes each token's mean off its logits. Softmax ignores it, and it would swamp their cosine."""

        def __init__(self):
            super().__init__()
            self.gpt2 = GPT2LMHeadModel.from_pretrained(
                repository, revision=revision, attn_implementation="eager"
            )

        def forward(self, input_ids):
            positions = torch.arange(input_ids.shape[1])
            causal = (positions[None, :] > positions[:, None]).float()[None, None] * -1e9
            logits = self.gpt2(
                input_ids, attention_mask=causal, position_ids=positions[None], use_cache=False
            ).logits
            return logits - logits.mean(-1, keepdim=True)

    export(Decoder(), INPUTS[:1], "centred_logits", folder)


def export_bert(repository, revision, folder):
    import torch
    from transformers import BertModel

    class Encoder(torch.nn.Module):
        """Adds (1 - mask) * fill to the scores, as BERT's first release and transformers 4 did."""

        def __init__(self):
            super().__init__()
            self.bert = BertModel.from_pretrained(
                repository, revision=revision, attn_implementation="eager", add_pooling_layer=False
            )
            self.register_buffer("fill", torch.tensor(torch.finfo(torch.float32).min))

        def forward(self, input_ids, attention_mask, token_type_ids):
            hidden = self.bert.embeddings(input_ids=input_ids, token_type_ids=token_type_ids)
            mask = (1.0 - attention_mask[:, None, None, :].float()) * self.fill
            return self.bert.encoder(hidden, attention_mask=mask).last_hidden_state

    path = export(Encoder(), INPUTS, "last_hidden_state", folder)
    model = onnx.load(path, load_external_data=False)
    constants = [node.attribute[0].t for node in model.graph.node if node.op_type == "Constant"]
    lowest = np.finfo(np.float32).min.tobytes()
    [fill] = [each for each in [*model.graph.initializer, *constants] if each.raw_data == lowest]
    fill.raw_data = np.float32(-10000).tobytes()
    onnx.save(model, folder / "finite-fill.onnx")


def passages(tokenizer, text, length):
    """Each starts at a sentence, and runs on through the next ones until it has `length` tokens."""
    is_bert, tokens = tokenizer.token_to_id("[CLS]") is not None, []
    for sentence in re.split(r"(?<=[.!?])\s+", text):
        tokens += tokenizer.encode(f" {sentence}", add_special_tokens=False).ids
        if not is_bert and len(tokens) >= length:
            yield tokens[:length]
            tokens = []
        elif is_bert and len(tokens) >= length - 2:
            yield [tokenizer.token_to_id("[CLS]"), *tokens[: length - 2], tokenizer.token_to_id("[SEP]")]
            tokens = []


def save_input(path, tokens, mask=None):
    ids = np.array([tokens], np.int64)
    mask = (ids != 0).astype(np.int64) if mask is None else mask
    path.parent.mkdir(exist_ok=True)
    np.savez(path, input_ids=ids, attention_mask=mask, token_type_ids=np.zeros_like(ids))


def write_inputs(tokenizer, text, folder, length, count):
    second_half, _, licence = text[len(text) // 2 :].partition("End of Project Gutenberg")
    if legal := [*passages(tokenizer, licence, length)]:
        save_input(folder / "licence.npz", legal[len(legal) // 2])
    halves = {"inputs": (text[: len(text) // 2], count), "held-out": (second_half, 16)}
    for name, (half, wanted) in halves.items():
        shutil.rmtree(folder / name, ignore_errors=True)
        every = list(passages(tokenizer, half, length))
        for number, tokens in enumerate(every[:: max(1, len(every) // wanted)][:wanted]):
            save_input(folder / name / f"{number:03}.npz", tokens)


def write_odd_inputs(tokenizer, text, folder, length):
    short = tokenizer.encode("The train left the station an hour late.").ids
    save_input(folder / "padded.npz", short + [0] * (length - len(short)))
    long = next(passages(tokenizer, text[len(text) // 2 :], BAD_MASK.size))
    save_input(folder / "good-mask.npz", long)
    save_input(folder / "bad-mask.npz", long, BAD_MASK)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("--text", type=Path, default=HERE.parent / "sentencepiece/upstream/data/botchan.txt")
    parser.add_argument("--output", type=Path, default=HERE / "data")
    parser.add_argument("--tokens", type=int, default=128, help="the length of each passage")
    parser.add_argument("--count", type=int, default=64, help="how many passages go in inputs/")
    options = parser.parse_args()
    if not options.text.is_file():
        sys.exit(
            f"{options.text} is missing. Run 'python examples/prepare.py sentencepiece', or pass --text."
        )
    repository, revision = MODELS[options.model]
    folder = options.output / options.model
    folder.mkdir(parents=True, exist_ok=True)

    if options.model == "minilm":
        shutil.copy(hf_hub_download(repository, "onnx/model.onnx", revision=revision), folder / "model.onnx")
    elif options.model == "distilgpt2":
        export_gpt2(repository, revision, folder)
    else:
        export_bert(repository, revision, folder)
    tokenizer = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json", revision=revision))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    text = " ".join(options.text.read_text(encoding="utf-8-sig").split())
    write_inputs(tokenizer, text, folder, options.tokens, options.count)
    if options.model != "distilgpt2":
        write_odd_inputs(tokenizer, text, folder, options.tokens)
    print(f"Ready. Next: trimtab rank {folder / 'model.onnx'} --inputs {folder / 'inputs'}")


if __name__ == "__main__":
    main()
