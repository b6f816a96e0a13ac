"""Good calls of the hand-written CPU kernels on random shapes, under guard pages.

Each runs twice: with the fence after every buffer, then before it, and with different junk in fresh
memory. Different results mean that a kernel read what nobody wrote.

    python -m tests.faults.odd_shapes ROUNDS [DTYPE]
"""

import faulthandler
import random
import sys

import numbagrad as ng
from numbagrad import nn
from numbagrad.nn import functional as F
from tests.faults.guards import GuardedAllocator
from tests.kernels_cpu.workload import digest
from tests.ops.trial import as_list

# Around the widths of vectors, tiles and blocks.
SIZES = [1, 1, 2, 3, 4, 5, 6, 7, 9, 13, 15, 16, 17, 31, 33, 63, 64, 65, 127, 129, 255, 257, 300]


class Draws(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        ng.seed(self.getrandbits(32))
        self.leaves, self._stretched = [], False

    def size(self, most=300):
        """One size of a call may be far larger, to fill the scratch memory."""
        size = self.choice([size for size in SIZES if size <= most])
        if not self._stretched and self.random() < 0.08:
            self._stretched = True
            return size * 17
        return size

    def flip(self):
        return self.random() < 0.5

    def tensor(self, *shape):
        """It fills its memory, in the usual order or in the reverse one."""
        turned = self.random() < 0.25
        x = ng.randn(shape[::-1] if turned else shape)
        x.stop_gradient = False
        self.leaves.append(x)
        return x.T if turned else x


def pointwise(draw):
    rows, columns = draw.size(), draw.size()
    return draw.tensor(rows, columns) * draw.tensor(
        draw.choice([1, rows]), draw.choice([1, columns])
    )


def reduction(draw):
    x = draw.tensor(draw.size(17), draw.size(65), draw.size())
    return x.sum(draw.choice([0, 1, 2, [0, 2], None])), x.argmax(draw.randrange(3))


def matmul(draw):
    batch, depth = draw.choice([(), (), (3,), (37,)]), draw.size()
    return draw.tensor(*batch, draw.size(), depth) @ draw.tensor(*batch, depth, draw.size())


def linear(draw):
    rows, depth, columns = draw.size(), draw.size(), draw.size()
    return F.linear(draw.tensor(rows, depth), draw.tensor(depth, columns), draw.tensor(columns))


def recurrent(draw):
    width = draw.size(33)
    return nn.LSTM(width, draw.size(129))(draw.tensor(draw.size(33), draw.size(4), width))


def attention(draw):
    batch, heads, width = draw.size(2), draw.size(3), draw.size(257)
    queries, keys, causal = draw.size(129), draw.size(129), draw.flip()
    q, k, v = (draw.tensor(batch, length, heads, width) for length in (queries, keys, keys))
    mask = None if causal or draw.flip() else ng.randn([batch, 1, queries, keys])
    return F.scaled_dot_product_attention(q, k, v, mask, is_causal=causal)


def _image(draw, rank, channels, least):
    sizes = [size + draw.size({1: 129, 2: 33, 3: 5}[rank]) - 1 for size in least]
    axes = "DHW"[-rank:] if rank > 1 else "L"
    if draw.flip():
        return draw.tensor(draw.size(3), channels, *sizes), f"NC{axes}"
    return draw.tensor(draw.size(3), *sizes, channels), f"N{axes}C"


def convolution(draw):
    rank, groups = draw.choice([1, 2, 2, 3]), draw.choice([1, 1, 2, 17])
    inputs, outputs = (draw.size(65 // groups) for _ in range(2))
    window, stride, dilation = ([draw.size(most) for _ in range(rank)] for most in (4, 3, 2))
    if draw.flip():  # as Winograd's method takes, or a matrix product
        window, stride, dilation = [draw.choice([3, 3, 1])] * rank, [1] * rank, [1] * rank
    reach = [(size - 1) * step + 1 for size, step in zip(window, dilation, strict=True)]
    x, form = _image(draw, rank, inputs * groups, reach)
    settings = {"stride": stride, "dilation": dilation, "groups": groups, "data_format": form}
    if draw.random() < 0.25:
        weight = draw.tensor(inputs * groups, outputs, *window)
        return getattr(F, f"conv{rank}d_transpose")(x, weight, **settings)
    weight, bias = draw.tensor(outputs * groups, inputs, *window), draw.tensor(outputs * groups)
    padding = 0 if draw.flip() else [draw.randrange(4) for _ in range(rank)]
    return getattr(F, f"conv{rank}d")(x, weight, bias, padding=padding, **settings)


def pooling(draw):
    rank = draw.choice([2, 3])
    window, stride = ([draw.size(4) for _ in range(rank)] for _ in range(2))
    x, form = _image(draw, rank, draw.size(65), window)
    pool = getattr(F, f"{draw.choice(['max', 'avg'])}_pool{rank}d")
    padding = [draw.randrange(size // 2 + 1) for size in window]
    return pool(x, window, stride, padding, ceil_mode=draw.flip(), data_format=form)


def layer_norm(draw):
    width = draw.size() * draw.choice([1, 1, 9])
    return F.layer_norm(draw.tensor(draw.size(), width), width, *map(draw.tensor, [width] * 2))


def batch_norm(draw):
    channels = draw.size(65)
    x, form = _image(draw, 2, channels, [2, 1])
    return nn.BatchNorm2D(channels, data_format=form)(x)


def softmax(draw):
    x = draw.tensor(draw.size(5), draw.size(65), draw.size())
    labels = ng.randint(0, x.shape[-1], x.shape[:-1])
    return F.softmax(x, draw.randrange(3)), F.cross_entropy(x, labels), F.dropout(x, 0.25)


def ordering(draw):
    x, axis = draw.tensor(draw.size(9), draw.size() * draw.choice([1, 1, 50])), draw.randrange(2)
    return x.sort(axis), x.topk(min(draw.size(), x.shape[axis]), axis), x.cumsum(axis)


def indexing(draw):
    rows, columns, count = draw.size(), draw.size(), draw.size()
    x, index = draw.tensor(rows, columns), ng.randint(0, rows, [count])
    added = x.index_add(index, 0, draw.tensor(count, columns))
    places = ng.randint(0, rows, [count, columns])
    put = x.scatter(0, places, draw.tensor(count, columns), draw.choice([None, "add", "amax"]))
    found = ng.searchsorted(x.sort(1), ng.randn([rows, count]))
    return x[index], added, x.take_along_axis(places, 0), put, found, (x > 0).nonzero()


def resampling(draw):
    x, form = _image(draw, 2, draw.size(33), [2, 2])
    sizes, mode = [draw.size(33), draw.size(33)], draw.choice(["nearest", "bilinear", "area"])
    padding = [draw.randrange(2) for _ in range(4)], draw.choice(["reflect", "constant"])
    resized = F.interpolate(x, sizes, mode=mode, data_format=form)
    return resized, F.pad(x, *padding, data_format=form), F.adaptive_max_pool2d(x, sizes)


def sparse_update(draw):
    table = nn.Embedding(rows := draw.size(), draw.size(), sparse=True)
    table(ng.randint(0, rows, [draw.size()])).sum().backward()
    ng.optimizer.Adam(parameters=table.parameters(), lazy_mode=True).step()
    return table.weight.detach()


FAMILIES = [pointwise, reduction, matmul, linear, recurrent, attention, convolution, pooling]
FAMILIES += [layer_norm, batch_norm, softmax, ordering, indexing, resampling, sparse_update]


def outcome(family, seed):
    draw = Draws(f"{family.__name__} {seed}")
    results = as_list(family(draw))
    if tracked := [x for x in results if not x.stop_gradient]:
        ng.autograd.backward(tracked, [ng.randn(x.shape) for x in tracked])
    return digest(results + [x.grad for x in draw.leaves])


def main(rounds, dtype="float32"):
    faulthandler.enable()
    ng.set_default_dtype(dtype)
    allocator = GuardedAllocator(largest=1 << 28).install()
    for family in FAMILIES:
        for seed in range(int(rounds)):
            print(family.__name__, seed, flush=True)  # the last line names a call that dies
            found = set()
            for allocator.at_end, allocator.junk in ((True, 0xFF), (False, 0x3C)):
                allocator.spoil_scratch()
                found.add(outcome(family, seed))
            assert len(found) == 1, "the result depends on uninitialised memory"


if __name__ == "__main__":
    main(*sys.argv[1:])
