"""The same in PyTorch. Importing the demo's loader would charge it for importing numbagrad."""

import numpy as np
import torch
from sklearn import datasets
from torch import nn
from tqdm import tqdm

BATCH = 64


def main() -> None:
    torch.manual_seed(0)
    digits = datasets.load_digits()
    images, labels = (digits.images / 16).astype("float32"), digits.target.astype("int64")
    batch = np.random.default_rng(0).permutation(len(labels))[len(labels) // 5 :][:BATCH]
    model = nn.Sequential(
        nn.Flatten(),
        nn.Linear(64, 128),
        nn.ReLU(),
        nn.Linear(128, 64),
        nn.ReLU(),
        nn.Linear(64, 10),
    )
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.01, weight_decay=0.05, fused=True)
    for _ in tqdm(range(1), desc="training", unit="epoch"):
        x, y = torch.from_numpy(images[batch]), torch.from_numpy(labels[batch])
        loss = nn.functional.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    print(loss.item(), flush=True)


if __name__ == "__main__":
    main()
