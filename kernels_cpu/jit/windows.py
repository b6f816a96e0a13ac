"""The task functions of convolution and pooling. They call their parts by address.

So one compilation of each serves every dtype, and each part is compiled only when it is needed.
"""

from __future__ import annotations

from kernels_cpu import window_abi as abi
from kernels_cpu.jit.native import (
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
)

_read_slide, _SLIDE_WORDS = reader(abi.SlideJob), len(abi.SlideJob._fields)
_read_pack, _read_weight_grad = reader(abi.PackJob), reader(abi.WeightGradJob)
_read_product = reader(abi.Product)


@inlined
def _move(
    words: Native, side_at: int, image: int, part: Native, scratch: int, vectors: int, bias: int
) -> None:
    """``part`` is a block, a group, and the first and the number of its channels."""
    block, group, first, count = part
    call_kernel(
        words[side_at], words, side_at, image, block, group, first, count, scratch, vectors, bias
    )


def build_slide(lanes: int) -> bytes:
    """A convolution, its transpose, or either direction of max pooling."""

    def slide(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job, sides = _read_slide(words), skip(words, _SLIDE_WORDS)
        product, images = _read_product(skip(words, job.product_at)), job.targets + job.sources
        bias = operands[images + 1] if job.has_bias else 0
        for item in range(task * job.task_items, least((task + 1) * job.task_items, job.items)):
            rest, out_chunk = divide(item, ceil_div(job.out_channels, job.out_chunk))
            block, group = divide(rest, job.groups)
            out_first = out_chunk * job.out_chunk
            vectors = ceil_div(least(job.out_chunk, job.out_channels - out_first), lanes)
            b = operands[images] if job.weight_group_stride else 0
            b += group * job.weight_group_stride + out_first // lanes * product.b_vector_stride
            for chunk in range(ceil_div(job.in_channels, job.in_chunk)):
                first = chunk * job.in_chunk
                count = least(job.in_chunk, job.in_channels - first)
                for i in range(job.targets, images):
                    _move(
                        words,
                        sides[i],
                        operands[i],
                        (block, group, first, count),
                        scratch,
                        scratch,
                        0,
                    )
                call_kernel(
                    product.function,
                    words,
                    job.product_at,
                    scratch,
                    b,
                    scratch,
                    1,
                    count,
                    vectors,
                    chunk,
                )
                b += job.weight_chunk_stride
            for i in range(job.targets):
                _move(
                    words,
                    sides[i],
                    operands[i],
                    (block, group, out_first, job.out_chunk),
                    scratch,
                    scratch,
                    bias,
                )

    return object_code(TASK, slide)


def build_pack(lanes: int) -> bytes:
    """Lays the weights out in the order that the products read them."""

    def pack(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job = _read_pack(words)
        for item in range(task * job.task_items, least((task + 1) * job.task_items, job.items)):
            rest, chunk = divide(item, job.chunks)
            group, vector = divide(rest, job.vectors)
            target = operands[0] + item * job.chunk_stride
            _move(
                words,
                job.side_at,
                operands[1],
                (chunk, group, vector * lanes, lanes),
                scratch,
                target,
                0,
            )

    return object_code(TASK, pack)


def build_weight_grad(lanes: int) -> bytes:
    def weight_grad(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job = _read_weight_grad(words)
        rest, out_chunk = divide(task, ceil_div(job.out_channels, job.out_chunk))
        rest, in_chunk = divide(rest, ceil_div(job.in_channels, job.in_chunk))
        part, group = divide(rest, job.groups)
        in_first, out_first = in_chunk * job.in_chunk, out_chunk * job.out_chunk
        count = least(job.in_chunk, job.in_channels - in_first)
        vectors = ceil_div(least(job.out_chunk, job.out_channels - out_first), lanes)
        start = part * job.slice_blocks
        for block in range(start, least(start + job.slice_blocks, job.blocks)):
            _move(
                words,
                job.image_at,
                operands[1],
                (block, group, in_first, count),
                scratch,
                scratch,
                0,
            )
            _move(
                words,
                job.features_at,
                operands[2],
                (block, group, out_first, job.out_chunk),
                scratch,
                scratch,
                0,
            )
            call_kernel(
                words[job.product_at],
                words,
                job.product_at,
                scratch,
                scratch,
                scratch,
                count,
                1,
                vectors,
                block - start,
            )
        target = operands[0] + part * job.slice_stride
        _move(
            words,
            job.weight_at,
            target,
            (in_chunk, group, out_first, job.out_chunk),
            scratch,
            scratch,
            0,
        )

    return object_code(TASK, weight_grad)
