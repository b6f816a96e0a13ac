"""Good calls, in the form of the op table, of kernels that only layers and optimizers reach."""

import numbagrad as ng
from numbagrad import nn
from tests.ops.case import Case
from tests.ops.inputs import fixed, indices, mask, values

LENGTHS = fixed([5, 2], "int64")


def recurrent(kind):
    def layer(x, states, lengths, hidden_size=4, time_major=False, dropout=0.0):
        return kind(3, hidden_size, 1, "bidirect", time_major, dropout)(x, states, lengths)

    return layer


def projected(x, proj_size=2):
    return nn.LSTM(3, 4, proj_size=proj_size)(x)


def cell_with(x, states, weight_ih, weight_hh, bias):
    cell = nn.LSTMCell(3, 4)
    cell.weight_ih, cell.weight_hh, cell.bias_ih = map(nn.Parameter, (weight_ih, weight_hh, bias))
    return cell(x, states), nn.RNN(cell)(x.unsqueeze(1), states)


def heads(query, key, value, attn_mask, embed_dim=4, num_heads=2, dropout=0.0):
    return nn.MultiHeadAttention(embed_dim, num_heads, dropout)(query, key, value, attn_mask)


def stepped(weight, grad, later, learning_rate=0.1, weight_decay=0.1, beta1=0.9):
    """The parameter is given other memory between two steps."""
    param = nn.Parameter(weight)
    adam = ng.optimizer.Adam(learning_rate, beta1, parameters=[param], weight_decay=weight_decay)
    param.grad = grad
    adam.step()
    param.data = later
    adam.step()


def stepped_by_rows(weight, rows, later):
    param = nn.Parameter(weight)
    if (found := nn.functional.embedding(rows, param, sparse=True)).size:
        found.backward()
    param.data = later
    ng.optimizer.Adam(parameters=[param], lazy_mode=True).step()


def mixed(x, weight, bias, level="O2"):
    with ng.amp.auto_cast(level=level):
        return nn.functional.linear(x, weight, bias)


def constant(*shape):
    return values(*shape, differentiable=False)


SEQUENCES, STATE, TOKENS = values(2, 5, 3), values(2, 2, 4), values(2, 3, 4)
WEIGHTS = constant(16, 3), constant(16, 4), constant(16)
LAYER_ROWS = [
    Case(recurrent(nn.LSTM), None, SEQUENCES, (STATE, STATE), LENGTHS, name="LSTM"),
    Case(recurrent(nn.GRU), None, SEQUENCES, STATE, LENGTHS, name="GRU"),
    Case(recurrent(nn.SimpleRNN), None, SEQUENCES, STATE, LENGTHS, name="SimpleRNN"),
    Case(projected, None, SEQUENCES, name="LSTM", label="projected"),
    Case(cell_with, None, values(2, 3), (values(2, 4),) * 2, *WEIGHTS, name="LSTMCell"),
    Case(heads, None, TOKENS, TOKENS, TOKENS, mask(2, 2, 3, 3), name="MultiHeadAttention"),
    Case(stepped, None, *[constant(3, 4)] * 3, name="Adam"),
    Case(
        stepped_by_rows, None, constant(5, 4), indices(3, below=5), constant(5, 4), name="lazy_mode"
    ),
    Case(mixed, None, values(2, 3), values(3, 4), values(4), name="auto_cast"),
]
