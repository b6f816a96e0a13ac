"""Train a small network on scikit-learn's 8x8 handwritten digits, and draw what it learned.

python examples/digits.py [--device gpu] [--epochs 40] [--picture digits.png]
mpiexec -n 2 python examples/digits.py    # two processes share each batch
"""

import argparse

import numpy as np
from tqdm import tqdm

import numbagrad as paddle
import numbagrad.nn.functional as F
from numbagrad import distributed, nn

BATCH = 64


def load_digits(rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Training images and labels, then a random fifth that is held out."""
    from sklearn import datasets

    digits = datasets.load_digits()
    images, labels = (digits.images / 16).astype("float32"), digits.target.astype("int64")
    test, train = np.split(rng.permutation(len(labels)), [len(labels) // 5])
    return images[train], labels[train], images[test], labels[test]


def train(
    model: nn.Layer, images: np.ndarray, labels: np.ndarray, epochs: int, rng: np.random.Generator
) -> list[float]:
    """The loss at each step."""
    optimizer = paddle.optimizer.AdamW(parameters=model.parameters(), weight_decay=0.05)
    losses = []
    rank, ranks = distributed.get_rank(), distributed.get_world_size()
    progress = tqdm(range(epochs), desc="training", unit="epoch", disable=rank > 0)
    for epoch in progress:
        optimizer.set_lr(0.01 * (1 - epoch / epochs))
        order = rng.permutation(len(labels))
        for batch in np.split(order[: len(order) // BATCH * BATCH], len(order) // BATCH):
            share = batch[rank::ranks]
            x, y = paddle.to_tensor(images[share]), paddle.to_tensor(labels[share])
            loss = F.cross_entropy(model(x), y)
            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
            losses.append(loss.item())
        progress.set_postfix(loss=f"{losses[-1]:.4f}", refresh=False)
    return losses


def draw(
    path: str, losses: list[float], images: np.ndarray, labels: np.ndarray, guesses: np.ndarray
) -> None:
    """The loss curve, beside held-out digits; a few of the mistakes come last."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4), layout="constrained")
    left, right = figure.subfigures(1, 2, squeeze=False)[0]
    curve = left.subplots()
    curve.semilogy(losses, linewidth=0.8)
    curve.set(xlabel="step", ylabel="cross entropy", title="Training loss")
    right.suptitle("Predictions on held-out digits")
    mistakes = np.flatnonzero(guesses != labels)[:3]
    shown = [*np.flatnonzero(guesses == labels)[: 18 - len(mistakes)], *mistakes]
    for axes, at in zip(right.subplots(3, 6).flat, shown, strict=False):
        correct = guesses[at] == labels[at]
        axes.imshow(images[at], cmap="gray_r")
        title = f"{guesses[at]}" if correct else f"{guesses[at]}, not {labels[at]}"
        axes.set_title(title, color="black" if correct else "red", fontsize=10)
        axes.set(xticks=[], yticks=[])
    figure.savefig(path, dpi=120)


def build_model() -> nn.Layer:
    return nn.Sequential(
        nn.Flatten(),
        nn.Linear(64, 128),
        nn.ReLU(),
        nn.Linear(128, 64),
        nn.ReLU(),
        nn.Linear(64, 10),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default=paddle.get_device(), help="cpu, gpu or gpu:N")
    parser.add_argument("--epochs", type=int, default=40)
    parser.add_argument("--picture", default="digits.png", help="where to save the picture")
    args = parser.parse_args()

    distributed.init_parallel_env()
    paddle.set_device(args.device)
    paddle.seed(0)
    rng = np.random.default_rng(0)
    train_images, train_labels, test_images, test_labels = load_digits(rng)
    model = paddle.DataParallel(build_model())
    losses = train(model, train_images, train_labels, args.epochs, rng)
    if distributed.get_rank() > 0:
        return

    with paddle.no_grad():
        guesses = model(paddle.to_tensor(test_images)).argmax(axis=1).numpy()
    print(f"test accuracy: {np.mean(guesses == test_labels):.3f}")
    draw(args.picture, losses, test_images, test_labels, guesses)
    print(f"saved {args.picture}")


if __name__ == "__main__":
    main()
