"""A convolutional network for scikit-learn's handwritten digits, with a data loader and a schedule.

python examples/convnet.py [--device gpu] [--epochs 8] [--amp] [--save digits.pdparams]
"""

import argparse

from sklearn import datasets

import numbagrad as paddle
import numbagrad.nn.functional as F
from numbagrad import io, nn


def stage(inputs: int, outputs: int) -> nn.Layer:
    convolution = nn.Conv2D(inputs, outputs, 3, padding=1, bias_attr=False)
    return nn.Sequential(convolution, nn.BatchNorm2D(outputs), nn.ReLU(), nn.MaxPool2D(2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default=paddle.get_device(), help="cpu, gpu or gpu:N")
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--amp", action="store_true", help="compute in bfloat16 where that is safe")
    parser.add_argument("--save", metavar="FILE", help="where to write the parameters")
    args = parser.parse_args()
    paddle.set_device(args.device)
    paddle.seed(0)

    digits = datasets.load_digits()
    images = paddle.to_tensor(digits.images[:, None] / 16, "float32")
    data = io.TensorDataset([images, paddle.to_tensor(digits.target[:, None], "int64")])
    train, test = io.random_split(data, [len(data) - 360, 360])
    batches = io.DataLoader(train, batch_size=64, shuffle=True, drop_last=True)

    model = nn.Sequential(
        stage(1, 16), stage(16, 32), nn.Flatten(), nn.Dropout(0.2), nn.Linear(128, 10)
    )
    schedule = paddle.optimizer.lr.CosineAnnealingDecay(0.05, args.epochs * len(batches))
    optimizer = paddle.optimizer.Momentum(
        schedule, parameters=model.parameters(), weight_decay=5e-4
    )
    for epoch in range(args.epochs):
        for x, labels in batches:
            with paddle.amp.auto_cast(args.amp, dtype="bfloat16"):
                loss = F.cross_entropy(model(x), labels)
            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
            schedule.step()
        print(f"epoch {epoch + 1}: loss {loss.item():.4f}")

    model.eval()
    accuracy = paddle.metric.Accuracy()
    with paddle.no_grad():
        for x, labels in io.DataLoader(test, batch_size=120):
            accuracy.update(accuracy.compute(model(x), labels))
    print(f"test accuracy: {accuracy.accumulate():.3f}")
    if args.save:
        paddle.save(model.state_dict(), args.save)


if __name__ == "__main__":
    main()
