"""A random network that reads letter by letter, and is quick to load, run and export."""

import string

import torch
from transformers import AutoModel, BertConfig, BertTokenizer

TINY_WIDTH = 16


def tiny_encoder(folder, kind=BertConfig, **settings):
    letters = [*string.ascii_lowercase, *string.digits]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters)]
    (folder / "vocab.txt").write_text("\n".join(pieces))
    BertTokenizer.from_pretrained(folder).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 16}
    config = kind(vocab_size=len(pieces), hidden_size=TINY_WIDTH, **sizes | settings)
    AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)
