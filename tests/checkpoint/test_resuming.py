"""Training that is saved and resumed goes on bit for bit."""

import hashlib

import pytest

import numbagrad as ng
from numbagrad import nn


class Noisy(ng.io.Dataset):
    def __len__(self):
        return 24

    def __getitem__(self, at):
        return ng.randn([4]) + at / 24, at % 3


class Run:
    def __init__(self, seed, workers):
        ng.seed(seed)
        layers = nn.Linear(4, 8), nn.BatchNorm1D(8), nn.ReLU(), nn.Dropout(0.3), nn.Linear(8, 3)
        self.model = nn.Sequential(*layers)
        self.schedule = ng.optimizer.lr.CosineAnnealingDecay(0.05, 12)
        self.optimizer = ng.optimizer.AdamW(self.schedule, parameters=self.model.parameters())
        self.scaler = ng.amp.GradScaler(init_loss_scaling=3.0, incr_ratio=1.7, incr_every_n_steps=2)
        self.loader = ng.io.DataLoader(
            Noisy(), batch_size=8, shuffle=True, num_workers=workers, persistent_workers=True
        )

    def train(self, epochs):
        for _ in range(epochs):
            for x, y in self.loader:
                self.scaler.scale(nn.functional.cross_entropy(self.model(x), y)).backward()
                self.scaler.step(self.optimizer)
                self.scaler.update()
                self.optimizer.clear_grad()
                self.schedule.step()
        values = b"".join(x.numpy().tobytes() for x in self.model.state_dict().values())
        return hashlib.sha256(values).hexdigest()

    def save(self, path):
        state = {
            name: getattr(self, name).state_dict() for name in ("model", "optimizer", "scaler")
        }
        ng.save({**state, "random": ng.get_rng_state()}, path)

    def resume(self, path):
        state = ng.load(path)
        self.model.set_state_dict(state["model"])
        self.optimizer.set_state_dict(state["optimizer"])
        self.scaler.load_state_dict(state["scaler"])
        ng.set_rng_state(state["random"])
        return self


@pytest.mark.parametrize("workers", [0, 2])
def test_in_the_same_process_and_in_a_new_one(workers, tmp_path, run_python):
    path, run = str(tmp_path / "run.pdparams"), Run(1, workers)
    halfway = run.train(1)
    run.save(path)
    expected = run.train(2)
    assert expected != halfway
    assert run.resume(path).train(2) == expected
    assert Run(2, workers).resume(path).train(2) == expected
    code = f"from {__name__} import Run; print(Run(3, {workers}).resume({path!r}).train(2))"
    assert run_python(code) == expected


def test_a_scalers_state_survives_in_a_file_of_its_own(tmp_path):
    ng.save(ng.amp.GradScaler(init_loss_scaling=96.0).state_dict(), tmp_path / "scaler")
    scaler = ng.amp.GradScaler()
    scaler.load_state_dict(ng.load(tmp_path / "scaler"))
    assert scaler.scale(ng.ones([])).item() == 96
