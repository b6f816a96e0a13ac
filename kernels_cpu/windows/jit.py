"""The task functions of convolution and pooling. They call their parts by address.

So each part is compiled only when it is needed, and once for all of them.
"""

from __future__ import annotations

from kernels_cpu.codegen.native import (
    TASK,
    Native,
    call_kernel,
    ceil_div,
    divide,
    inlined,
    keep_small,
    least,
    object_code,
    reader,
    skip,
    words_at,
)
from kernels_cpu.windows import abi

_read_slide, _SLIDE_WORDS = reader(abi.SlideJob), len(abi.SlideJob._fields)
_read_pack, _read_weight_grad = reader(abi.PackJob), reader(abi.WeightGradJob)
_read_side, _read_product = reader(abi.Side), reader(abi.Product)

_HAS_TINY = abi.QUEUE_OFFSET + 8 * abi.HAS_TINY  # in scratch

# A part of an operand is a block, a group, and the first and the number of its channels.


@inlined
def _move(
    words: Native, at: int, image: int, part: Native, scratch: int, base: int, bias: int, flag: int
) -> None:
    """The side's vectors lie in ``base``."""
    (block, group, first, count), move = part, _read_side(skip(words, at)).move
    call_kernel(move, words, at, image, block, group, first, count, scratch, base, bias, flag)


@inlined
def _announce(words: Native, at: int, image: int, part: Native, queue: Native) -> None:
    """Have the next product fetch a part that will be moved after it."""
    (block, group, first, count), announce = part, _read_side(skip(words, at)).announce
    if announce:
        call_kernel(announce, skip(words, at), image, block, group, first, count, queue)


@inlined
def _empty_queue(scratch: int) -> Native:
    queue = words_at(scratch + abi.QUEUE_OFFSET)
    queue[abi.QUEUE_END], queue[abi.HAS_TINY] = abi.QUEUE_LINES, 0
    return queue


@inlined
def _slide_parts(job: Native, step: int) -> Native:
    """What one chunk of one item reads, and what that item makes."""
    item, chunk = divide(step, ceil_div(job.in_channels, job.in_chunk))
    rest, out_chunk = divide(item, ceil_div(job.out_channels, job.out_chunk))
    block, group = divide(rest, job.groups)
    first, out_first = chunk * job.in_chunk, out_chunk * job.out_chunk
    read = block, group, first, least(job.in_chunk, job.in_channels - first)
    return (
        chunk,
        read,
        (block, group, out_first, least(job.out_chunk, job.out_channels - out_first)),
    )


def build_slide(lanes: int) -> bytes:
    """A convolution, its transpose, or either direction of max pooling."""

    def slide(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job, sides = _read_slide(words), skip(words, _SLIDE_WORDS)
        product, images = _read_product(skip(words, job.product_at)), job.targets + job.sources
        weights = operands[images] if job.weight_group_stride else 0
        bias = operands[images + 1] if job.has_bias else 0
        flag = operands[images + 1 + job.has_bias] if job.has_flag else 0
        chunks = ceil_div(job.in_channels, job.in_chunk)
        stop = least((task + 1) * job.task_items, job.items) * chunks
        for step in range(task * job.task_items * chunks, stop):
            chunk, read, made = _slide_parts(job, step)
            queue, targets = _empty_queue(scratch), job.targets if chunk == chunks - 1 else 0
            for i in range(job.targets, images):
                _move(words, sides[i], operands[i], read, scratch, scratch, 0, scratch + _HAS_TINY)
                if step + 1 < stop:
                    _announce(words, sides[i], operands[i], _slide_parts(job, step + 1)[1], queue)
            for i in range(targets):
                _announce(words, sides[i], operands[i], made, queue)
            b = weights + made[1] * job.weight_group_stride + chunk * job.weight_chunk_stride
            b += made[2] // lanes * product.b_vector_stride
            at, vectors = job.product_at, ceil_div(made[3], lanes)
            tiny, flags = queue[abi.HAS_TINY], b + job.weight_chunk_stride - abi.VECTOR_BYTES
            for i in range(vectors * job.pairs):
                tiny |= words_at(flags + i * product.b_vector_stride)[0]
            multiply = product.for_tiny if tiny else product.function
            terms = (read[3] + job.pairs) >> job.pairs
            call_kernel(multiply, words, at, scratch, b, 1, terms, vectors, chunk)
            for i in range(targets):
                _move(words, sides[i], operands[i], made, scratch, scratch, bias, flag)

    return object_code(TASK, slide, tuned=False)


def build_pack(lanes: int) -> bytes:
    """Lays the weights out in the order that the products read them."""

    def pack(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job = _read_pack(words)
        for item in range(task * job.task_items, least((task + 1) * job.task_items, job.items)):
            rest, chunk = divide(item, job.chunks)
            group, vector = divide(rest, job.vectors)
            part, target = (
                (chunk, group, vector * lanes, lanes),
                operands[0] + item * job.chunk_stride,
            )
            flag = target + job.chunk_stride - abi.VECTOR_BYTES
            if job.pairs:
                words_at(flag)[0] = 0
            _move(words, job.side_at, operands[1], part, scratch, target, 0, flag)

    return object_code(TASK, pack, tuned=False)


@inlined
def _weight_grad_parts(job: Native, step: int) -> Native:
    """What one block of one item reads of the image, and of the features."""
    item, number = divide(step, job.slice_blocks)
    rest, out_chunk = divide(item, ceil_div(job.out_channels, job.out_chunk))
    rest, chunk = divide(rest, ceil_div(job.in_channels, job.in_chunk))
    piece, group = divide(rest, job.groups)
    block, first = piece * job.slice_blocks + number, chunk * job.in_chunk
    out_first = out_chunk * job.out_chunk
    image = block, group, first, least(job.in_chunk, job.in_channels - first)
    return image, (block, group, out_first, least(job.out_chunk, job.out_channels - out_first))


def build_weight_grad(lanes: int) -> bytes:
    def weight_grad(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job = _read_weight_grad(words)
        product, flag = _read_product(skip(words, job.product_at)), scratch + _HAS_TINY
        stop = least((task + 1) * job.task_items, job.items) * job.slice_blocks
        for step in range(task * job.task_items * job.slice_blocks, stop):
            (image, features), queue = _weight_grad_parts(job, step), _empty_queue(scratch)
            block, group, first, count = image
            piece, number = divide(block, job.slice_blocks)
            if block < job.blocks:
                _move(words, job.image_at, operands[1], image, scratch, scratch, 0, flag)
                _move(words, job.features_at, operands[2], features, scratch, scratch, 0, flag)
                if step + 1 < stop:
                    coming = _weight_grad_parts(job, step + 1)
                    _announce(words, job.image_at, operands[1], coming[0], queue)
                    _announce(words, job.features_at, operands[2], coming[1], queue)
                at, vectors = job.product_at, ceil_div(features[3], lanes)
                multiply = product.for_tiny if queue[abi.HAS_TINY] else product.function
                call_kernel(multiply, words, at, scratch, scratch, count, 1, vectors, number)
            if number == job.slice_blocks - 1:
                part = first // job.in_chunk, group, features[2], features[3]
                target = operands[0] + piece * job.slice_stride
                _move(words, job.weight_at, target, part, scratch, scratch, 0, 0)

    return object_code(TASK, weight_grad, tuned=False)
