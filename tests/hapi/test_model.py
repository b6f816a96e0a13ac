"""Model's loops, its files and its callbacks."""

import copy
import re
import sys

import numpy as np
import pytest

import numbagrad as ng
from numbagrad import callbacks, nn
from numbagrad.static import InputSpec

X = np.random.default_rng(0).normal(size=(10, 4)).astype("float32")
Y = (X[:, :1] > 0).astype("int64")
DATA = ng.io.TensorDataset([ng.to_tensor(X), ng.to_tensor(Y)])


def prepared(net=None, rate=0.1, **settings):
    model = ng.Model(net or nn.Linear(4, 2))
    optimizer = ng.optimizer.Adam(rate, parameters=model.parameters())
    model.prepare(optimizer, nn.CrossEntropyLoss(), ng.metric.Accuracy(), **settings)
    return model


def values(owner):
    return [x.tolist() for x in owner.parameters()]


@pytest.mark.parametrize(("accumulate", "updates"), [(1, {0, 4, 8}), (2, {4, 8})])
def test_fit_is_the_loop_that_one_would_write(accumulate, updates):
    net, schedule = nn.Linear(4, 2), ng.optimizer.lr.ExponentialDecay(0.1, 0.5)
    model = prepared(copy.deepcopy(net), copy.deepcopy(schedule))
    model.fit(DATA, batch_size=4, epochs=2, shuffle=False, accumulate_grad_batches=accumulate)
    optimizer = ng.optimizer.Adam(schedule, parameters=net.parameters())
    for start in [0, 4, 8] * 2:
        x, y = DATA[start : start + 4]
        nn.functional.cross_entropy(net(x), y).backward()
        if start in updates:
            optimizer.step()
            optimizer.clear_grad()
        schedule.step()
    assert values(model) == values(net)


def test_the_last_batches_of_a_stream_are_not_left_unapplied():
    net, batches = nn.Linear(4, 2), [DATA[start : start + 4] for start in (0, 4, 8)]
    sized, streamed = prepared(copy.deepcopy(net)), prepared(net)
    sized.fit(batches, accumulate_grad_batches=2, verbose=0)
    streamed.fit(iter(batches), accumulate_grad_batches=2, verbose=0)
    assert values(streamed) == values(sized)


def test_a_parameter_of_the_loss_has_its_gradient_cleared():
    model, offset = ng.Model(nn.Linear(4, 2)), ng.nn.Parameter(ng.zeros([]))
    optimizer = ng.optimizer.SGD(1.0, [*model.parameters(), offset])
    model.prepare(optimizer, lambda scores: scores.sum() + offset)
    for _ in range(3):
        model.train_batch([X])
    assert offset.item() == -3


def test_evaluate_and_predict():
    model = prepared(nn.Sequential(nn.Linear(4, 2), nn.Dropout(0.5)))
    weight, bias = (x.numpy() for x in model.parameters())
    scores = X @ weight + bias
    losses = np.log(np.exp(scores).sum(1)) - scores[range(10), Y[:, 0]]
    assert model.evaluate(DATA, 4) == {
        "loss": [pytest.approx(losses.mean(), rel=1e-5)],
        "acc": np.mean(scores.argmax(1) == Y[:, 0]),
    }
    assert [len(part) for part in model.predict(DATA, 4)[0]] == [4, 4, 2]
    np.testing.assert_allclose(model.predict(DATA, 4, stack_outputs=True)[0], scores, atol=1e-5)
    (loss,), (accuracy,) = model.eval_batch(X, Y)
    assert (loss, accuracy) == pytest.approx((losses.mean(), np.mean(scores.argmax(1) == Y[:, 0])))


@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_the_loss_of_an_evaluation_is_the_same_for_any_batch_size(reduction):
    model, loss = ng.Model(nn.Linear(4, 2)), nn.CrossEntropyLoss(reduction=reduction)
    model.prepare(loss=loss)
    whole = loss(model.network(DATA[:][0]), DATA[:][1]).item()
    for size in (3, 4, 10):
        assert model.evaluate(DATA, size, verbose=0)["loss"] == [pytest.approx(whole, rel=1e-5)]


@pytest.mark.parametrize("rows", [X, ng.to_tensor(X)], ids=["array", "tensor"])
def test_an_array_has_a_sample_in_each_row(rows, capsys):
    model = prepared()
    assert [part.shape for part in model.predict(rows, 4)[0]] == [(4, 2), (4, 2), (2, 2)]
    assert "Predict samples: 10\n" in capsys.readouterr().out
    (scores,) = model.predict(rows, stack_outputs=True)
    np.testing.assert_allclose(scores, model.predict_batch(X)[0], atol=1e-6)


@pytest.mark.parametrize("own_sampler", [False, True])
def test_the_order_of_each_epoch_follows_the_random_state(own_sampler):
    def order(seed, *fits):
        read = []

        class Noting(ng.io.Dataset):
            def __len__(self):
                return len(X)

            def __getitem__(self, at):
                read.append(at)
                return X[at], Y[at]

        data, model = Noting(), prepared()
        if own_sampler:
            sampler = ng.io.DistributedBatchSampler(data, 10, shuffle=True)
            data = ng.io.DataLoader(data, batch_sampler=sampler)
        ng.seed(seed)
        for epochs in fits:
            model.fit(data, batch_size=10, epochs=epochs, verbose=0)
        return read

    first = order(1, 2)
    assert first == order(1, 2) == order(1, 1, 1) != order(2, 2)
    assert first[:10] != first[10:]
    assert sorted(first[:10]) == list(range(10))


@pytest.mark.parametrize(
    ("event", "trained", "judged"),
    [("train_begin", 0, 0), ("epoch_begin", 0, 0), ("train_batch_end", 1, 3), ("epoch_end", 3, 3)],
)
def test_no_batch_is_trained_after_stop_training(event, trained, judged):
    model, stop, seen = prepared(), callbacks.Callback(), []
    model.network.register_forward_pre_hook(lambda layer, _: seen.append(layer.training))
    setattr(stop, f"on_{event}", lambda *_: setattr(model, "stop_training", True))
    model.fit(DATA, DATA, 4, epochs=3, callbacks=stop, verbose=0)
    assert seen == [True] * trained + [False] * judged


def test_a_fit_ignores_the_gradients_that_an_interrupted_one_left():
    net = nn.Linear(4, 2)
    clean, interrupted = prepared(copy.deepcopy(net)), prepared(net)
    interrupted.train_batch(X, 1 - Y, update=False)
    for model in clean, interrupted:
        model.fit(DATA, batch_size=4, shuffle=False, verbose=0)
    assert values(interrupted) == values(clean)


def test_fields_go_to_the_network_as_its_forward_or_the_specs_say():
    class Difference(nn.Layer):
        def forward(self, a, b=1):
            return a - b, a

    batches = [(np.float32([5, 6]), np.float32([2, 2]))]
    for inputs, expected in [(None, [3, 4]), (InputSpec([None]), [4, 5])]:
        outputs = ng.Model(Difference(), inputs).predict(batches, stack_outputs=True)
        assert [x.tolist() for x in outputs] == [expected, [5, 6]]


class Stream(ng.io.IterableDataset):
    def __iter__(self):
        return zip(X, Y, strict=True)


@pytest.mark.parametrize("data", [DATA, Stream()], ids=["sized", "stream"])
def test_num_iters_counts_training_batches(data):
    steps = []

    class Counter(callbacks.Callback):
        def on_train_batch_end(self, step, logs=None):
            steps.append((step, logs["batch_size"]))

    prepared().fit(data, data, batch_size=4, epochs=9, num_iters=4, callbacks=Counter())
    assert steps == [(0, 4), (1, 4), (2, 2), (0, 4)]


@pytest.mark.parametrize("level", [None, {"level": "O2", "init_loss_scaling": 8}])
def test_a_loaded_model_goes_on_with_the_same_bits(tmp_path, level):
    model, resumed = prepared(amp_configs=level), prepared(amp_configs=level)
    model.fit(DATA, batch_size=5, epochs=3, save_dir=tmp_path, save_freq=2)
    suffixes = ["pdparams", "pdopt", *["pdscaler"] * bool(level)]
    expected = {f"{stem}.{suffix}" for stem in (0, 2, "final") for suffix in suffixes}
    assert {path.name for path in tmp_path.iterdir()} == expected
    resumed.load(tmp_path / "final.pdparams")
    before = values(model)
    assert model.train_batch(X, Y) == resumed.train_batch(X, Y)
    assert values(model) == values(resumed) != before
    assert model.predict_batch(X)[0].dtype == np.float32


def test_a_save_that_fails_at_its_second_file_changes_neither(tmp_path):
    resource = pytest.importorskip("resource")
    model = prepared(nn.Linear(4, 1000))
    model.train_batch(X, Y)
    model.save(tmp_path / "a")
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    model.train_batch(X, Y)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before["a.pdparams"]) + 100, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            model.save(tmp_path / "a")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_new_weights_are_not_paired_with_an_old_optimizer_state(tmp_path):
    old, new, resumed = prepared(), ng.Model(nn.Linear(4, 2)), prepared()
    old.train_batch(X, Y)
    old.save(tmp_path / "a")
    new.save(tmp_path / "a")
    resumed.load(tmp_path / "a")
    assert values(resumed) == values(new)
    assert not resumed._optimizer.state_dict()


def test_a_mismatch_loads_nothing_unless_it_is_skipped(tmp_path):
    source, target = (prepared(nn.Sequential(nn.Linear(4, 2), nn.Linear(2, n))) for n in (2, 3))
    source.save(tmp_path / "a")
    before = values(target)
    with pytest.raises(ValueError, match=r"1.weight has shape \[2, 3\]"):
        target.load(tmp_path / "a")
    assert values(target) == before
    with pytest.warns(UserWarning, match="has shape"):
        target.load(tmp_path / "a", skip_mismatch=True)
    assert values(target) == values(source)[:2] + before[2:]


def rates_when_losses_are(losses, callback, **settings):
    model, rates, coming = prepared(rate=1.0), [], iter(losses)

    class Script(callbacks.Callback):
        def on_eval_end(self, logs=None):
            logs["loss"] = [next(coming)]
            rates.append(self.model._optimizer.get_lr())

    model.fit(DATA, DATA, 10, len(losses), callbacks=[Script(), callback], **settings)
    return rates


@pytest.mark.parametrize(
    ("settings", "epochs"),
    [({}, 3), ({"patience": 2}, 6), ({"min_delta": 1.5}, 2), ({"baseline": 1}, 1)],
)
def test_early_stopping(tmp_path, settings, epochs):
    stop = callbacks.EarlyStopping(**settings)
    assert len(rates_when_losses_are([5, 4, 4, 3, 9, 9, 1], stop, save_dir=tmp_path)) == epochs
    assert (tmp_path / "best_model.pdparams").exists() == ("baseline" not in settings)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [callbacks.EarlyStopping, callbacks.ReduceLROnPlateau])
@pytest.mark.parametrize(
    ("names", "best"),
    [
        ("acc_top5 auc precision recall val_F1 mAP mIoU dice psnr r2 ranking", 3),
        ("loss dice_loss accumulated_error RMSE val_mae mape wer perplexity", 1),
    ],
)
def test_auto_knows_which_way_is_better(kind, names, best):
    model = prepared()
    model.prepare(model._optimizer, metrics=ng.metric.Auc(name="ranking"))
    for name in names.split():
        watcher = kind(name, verbose=0)
        watcher.set_model(model)
        watcher.on_train_begin()
        for result in 2, 1, 3:
            watcher.on_eval_end({name: result})
        assert watcher.best == best, name


def test_auto_says_when_it_cannot_tell():
    with pytest.warns(UserWarning, match="cannot tell whether a higher 'fit' is better"):
        callbacks.EarlyStopping("fit").on_train_begin()


def test_the_rate_falls_on_a_plateau_then_rests_and_has_a_floor():
    reduce = callbacks.ReduceLROnPlateau(factor=0.5, patience=2, cooldown=2, min_lr=0.3)
    assert rates_when_losses_are([1] * 10, reduce) == [1] * 3 + [0.5] * 3 + [0.3] * 4


@pytest.mark.parametrize(("verbose", "steps"), [(0, []), (1, [5]), (2, [2, 4, 5]), (3, [2, 4, 5])])
def test_a_log_file_gets_whole_lines(capsys, verbose, steps):
    prepared().fit(DATA, batch_size=2, log_freq=2, verbose=verbose)
    text = capsys.readouterr().out
    assert [*map(int, re.findall(r"^step (\d)/5 - loss: \S+ - acc: .*/step$", text, re.M))] == steps
    assert "\r" not in text
    assert ("samples/sec" in text) == (verbose == 3)


def test_a_terminal_gets_a_bar(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    prepared().fit(DATA, batch_size=2, verbose=1)
    _, bars, _ = capsys.readouterr().out.split("\n")
    assert bars.startswith("\rstep 1/5 [====....")
    assert f"\rstep 5/5 [{'=' * 20}] - loss" in bars


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda model: ng.Model(model.network).fit(DATA), RuntimeError, "call prepare"),
        (lambda model: model.fit(), TypeError, "expected a Dataset"),
        (lambda model: model.fit([]), ValueError, "gave no batch"),
        (lambda model: model.fit(DATA, eval_freq=0), ValueError, "eval_freq must be at least 1"),
        (lambda model: model.fit(DATA, callbacks=print), TypeError, "expected a Callback"),
        (lambda model: model.prepare(metrics="acc"), TypeError, "Metric"),
        (lambda model: model.prepare(amp_configs={"scale": 1}), ValueError, "key of amp_configs"),
        (lambda model: model.save("a", training=False), NotImplementedError, "static graphs"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call(prepared())
