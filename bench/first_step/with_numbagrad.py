"""The demo's own code, given one batch for one epoch."""

import numpy as np

import numbagrad as paddle
from examples import digits


def main() -> None:
    paddle.set_device("cpu")
    paddle.seed(0)
    rng = np.random.default_rng(0)
    images, labels, *_ = digits.load_digits(rng)
    batch = slice(digits.BATCH)
    [loss] = digits.train(digits.build_model(), images[batch], labels[batch], 1, rng)
    print(loss, flush=True)


if __name__ == "__main__":
    main()
