"""Model under mpiexec."""

import json

import numpy as np

from tests.distributed.launch import mpiexec, needs_mpi

PROGRAM = """
import json, pathlib, sys, time
import numbagrad as ng

ng.seed(0)
x = ng.randn([12, 4])
y = (x[:, :1] > 0).astype("int64")
train, odd = ng.io.TensorDataset([x, y]), ng.io.TensorDataset([x[:7], y[:7]])
rank, ranks = ng.distributed.get_rank(), ng.distributed.get_world_size()
ng.seed(rank)
model = ng.Model(ng.nn.Linear(4, 2))
optimizer = ng.optimizer.Adam(0.1, parameters=model.parameters())
model.prepare(optimizer, ng.nn.CrossEntropyLoss(), ng.metric.Accuracy())
save = model.save
model.save = lambda path: (time.sleep(0.2 * (rank == 0)), save(path))  # a slow disk
folder = pathlib.Path(sys.argv[1], f"saved by {ranks}")
model.fit(train, odd, 4 // ranks, epochs=2, save_dir=folder, save_freq=2)
model.load(folder / "final")
stop = ng.callbacks.Callback()  # of the last rank alone
stop.on_train_batch_end = lambda *_: setattr(model, "stop_training", rank == ranks - 1)
model.fit(train, batch_size=4 // ranks, epochs=2, callbacks=stop, verbose=0)
results = model.evaluate(odd, 4 // ranks, verbose=0)
(scores,) = model.predict(odd, 4 // ranks, stack_outputs=True, verbose=0)
numbers = [*results["loss"], results["acc"], *scores.ravel().tolist()]
pathlib.Path(sys.argv[1], f"{rank} of {ranks}").write_text(json.dumps(numbers))
"""


@needs_mpi
def test_two_ranks_match_one_process(tmp_path):
    for ranks in (1, 2):
        done = mpiexec(ranks, "-c", PROGRAM, tmp_path)
        assert done.returncode == 0, done.stderr
        assert done.stdout.count("Eval samples: 7") == 2
    alone, first, second = (json.loads(x.read_text()) for x in sorted(tmp_path.glob("* of *")))
    assert first == second
    np.testing.assert_allclose(first, alone, atol=1e-5)
