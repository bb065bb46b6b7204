"""ModernBERT, the default encoder's network, written out as a quick ONNX graph.

It differs from a plain export in three ways. Each token is rounded to 8 bits on a scale of its own,
so a few huge values spoil no other token, and a text's result doesn't depend on its batch.
Attention and positions use ONNX Runtime's fused operators. And the last layer finishes only the
tokens that are wanted, which for a vector is the first.
"""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from scipy.linalg import hadamard

_FUSED = {"FastGelu", "MatMulIntegerToFloat", "MultiHeadAttention", "RotaryEmbedding"}
_FUSED_DOMAIN = "com.microsoft"
# With the full range of 127, sums overflow on processors without VNNI.
_WEIGHT_RANGE, _TOKEN_RANGE = 64, 127
_ZERO, _TINY = np.uint8(128), np.float32(1e-20)
# A gate puts out a few large values. This rotation spreads each over its neighbours before they are
# rounded, and the next weights turn it back. That removes a quarter of the whole error.
_SPREAD = (hadamard(16) / 4).astype(np.float32)

Rounded = tuple[str, str]  # tokens in 8 bits, and each one's scale


def modernbert_graph(model: Any) -> onnx.ModelProto:
    """From `ids`, [texts, tokens] without padding, to vectors and `wanted` tokens' states."""
    graph, config = _Graph(), model.config
    op, heads = graph.op, config.num_attention_heads
    # Half the memory, and the published weights have fewer digits still.
    table = _values(model.embeddings.tok_embeddings).astype(np.float16)
    words = op("Cast", op("Gather", table, "ids"), to=TensorProto.FLOAT)
    x = graph.normed(words, model.embeddings.norm)
    places = op("Range", 0, op("Gather", op("Shape", "ids"), 1), 1)
    places = op("Unsqueeze", op("Cast", places, to=TensorProto.FLOAT), [1])
    apart = op("Abs", op("Sub", places, op("Transpose", places)))
    far = op("Greater", apart, np.float32(config.sliding_window))
    window = op("Unsqueeze", op("Where", far, np.float32(-1e30), np.float32(0)), [0, 1])
    turns = {}
    for kind in sorted(set(config.layer_types)):
        angles = op("Mul", places, getattr(model.rotary_emb, f"{kind}_inv_freq").numpy())
        turns[kind] = op("Cos", angles), op("Sin", angles)

    for number, (layer, kind) in enumerate(zip(model.layers, config.layer_types, strict=True)):
        tokens = graph.rounded(graph.normed(x, layer.attn_norm) if number else x)
        q, k, v = (graph.linear(tokens, one) for one in np.split(_values(layer.attn.Wqkv), 3))
        q, k = (op("RotaryEmbedding", one, [0], *turns[kind], num_heads=heads) for one in (q, k))
        mask = ["", "", window] if kind == "sliding_attention" else []
        heard = op("MultiHeadAttention", q, k, v, *mask, num_heads=heads)
        if layer is model.layers[-1]:
            x, heard = (op("Slice", one, [0], "wanted", [1]) for one in (x, heard))
        x = op("Add", x, graph.linear(graph.rounded(heard), _values(layer.attn.Wo)))
        tokens = graph.rounded(graph.normed(x, layer.mlp_norm))
        inner, gate = (graph.linear(tokens, one) for one in np.split(_values(layer.mlp.Wi), 2))
        gated = op("Reshape", op("Mul", op("FastGelu", inner), gate), [0, -1, len(_SPREAD)])
        spread = op("Reshape", op("MatMul", gated, _SPREAD), [0, -1, config.intermediate_size])
        undoing = _values(layer.mlp.Wo).reshape(-1, len(_SPREAD)) @ _SPREAD
        x = op("Add", x, graph.linear(graph.rounded(spread), undoing.reshape(table.shape[1], -1)))
    states = graph.normed(x, model.final_norm)
    return graph.ending_in(op("Gather", states, 0, axis=1), states)


def _values(layer: Any) -> np.ndarray:
    return np.asarray(layer.weight.detach())


class _Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: object, **attributes: Any) -> str:
        """An input is a name or a constant. Returns the output's name."""
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        output, domain = f"{kind}{len(self._nodes)}", _FUSED_DOMAIN if kind in _FUSED else ""
        self._nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def normed(self, x: str, norm: Any) -> str:
        return self.op("LayerNormalization", x, _values(norm), epsilon=norm.eps)

    def rounded(self, x: str) -> Rounded:
        most = self.op("Max", self.op("ReduceMax", self.op("Abs", x), axes=[-1]), _TINY)
        scaled = self.op("Mul", x, self.op("Reciprocal", most))
        return self.op("QuantizeLinear", scaled, np.float32(1 / _TOKEN_RANGE), _ZERO), most

    def linear(self, tokens: Rounded, weights: np.ndarray) -> str:
        steps = np.abs(weights).max(1).clip(_TINY) / _WEIGHT_RANGE
        whole, step = np.rint(weights.T / steps).astype(np.int8), np.float32(1 / _TOKEN_RANGE)
        product = self.op("MatMulIntegerToFloat", tokens[0], whole, step, steps, _ZERO)
        return self.op("Mul", product, tokens[1])

    def ending_in(self, *results: str) -> onnx.ModelProto:
        value = helper.make_tensor_value_info
        inputs = [
            value("ids", TensorProto.INT64, ["texts", "tokens"]),
            value("wanted", TensorProto.INT64, [1]),
        ]
        outputs = [value(name, TensorProto.FLOAT, None) for name in results]
        graph = helper.make_graph(self._nodes, "ModernBERT", inputs, outputs, self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED_DOMAIN, 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=8)

    def _constant(self, value: object) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
