"""Recover a material's diffusivity by differentiating through your own stencil kernel."""

import argparse

import numba
import numpy as np

import numbagrad as paddle


@numba.njit(parallel=True)
def laplacian_on_cpu(u, out):
    rows, columns = u.shape
    for i in numba.prange(rows):
        up, down = (i + rows - 1) % rows, (i + 1) % rows
        for j in range(columns):
            left, right = (j + columns - 1) % columns, (j + 1) % columns
            out[i, j] = u[up, j] + u[down, j] + u[i, left] + u[i, right] - 4 * u[i, j]


def laplacian_on_gpu(u, out):
    """Numba compiles this for the GPU, where each thread takes one element."""
    rows, columns = u.shape
    i, j = divmod(cuda.grid(1), columns)
    if i < rows:
        up, down = (i + rows - 1) % rows, (i + 1) % rows
        left, right = (j + columns - 1) % columns, (j + 1) % columns
        out[i, j] = u[up, j] + u[down, j] + u[i, left] + u[i, right] - 4 * u[i, j]


kernels = {"cpu": laplacian_on_cpu}
if paddle.is_compiled_with_cuda():
    from numba import cuda

    kernels["gpu"] = cuda.jit(laplacian_on_gpu)


@paddle.custom_op(**kernels)
def laplacian(u):
    """The five-point Laplacian of a grid that wraps around."""
    if u.ndim != 2:
        raise ValueError(f"laplacian: expected a matrix, got shape {u.shape}")
    return paddle.empty_like(u)


@laplacian.gradient("u")
def laplacian_gradient(grad):
    return laplacian(grad)  # the stencil is symmetric, so this gives derivatives of every order


@paddle.elementwise
def step(u, curvature, diffusivity):
    """Heat spreads, and radiates away."""
    return u + diffusivity * curvature - 0.01 * u * u * u


def simulate(u, diffusivity, steps=20):
    for _ in range(steps):
        u = step(u, laplacian(u), diffusivity)
    return u


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default=paddle.get_device(), help="cpu, gpu or gpu:N")
    parser.add_argument("--size", type=int, default=64, help="the side of the grid")
    args = parser.parse_args()
    paddle.set_device(args.device)
    rng = np.random.default_rng(0)

    diffusivity = paddle.to_tensor(0.05, "float64", stop_gradient=False)
    patch = paddle.to_tensor(rng.random((3, 4)), stop_gradient=False)
    paddle.autograd.gradcheck(lambda u, d: simulate(u, d, steps=2), [patch, diffusivity])
    print("gradcheck passed")

    start = paddle.to_tensor(rng.random((args.size, args.size)))
    observed = simulate(start, 0.18)
    for iteration in range(10):
        loss = (simulate(start, diffusivity) - observed).square().sum()
        # Newton's method, with the second derivative through the same kernel.
        [slope] = paddle.grad(loss, diffusivity, create_graph=True)
        [curvature] = paddle.grad(slope, diffusivity)
        diffusivity.set_value(diffusivity - slope / curvature)
        print(f"step {iteration}: loss {loss.item():.2e}, diffusivity {diffusivity.item():.6f}")
    print(f"fitted {diffusivity.item():.4f}, truth 0.1800")


if __name__ == "__main__":
    main()
