"""Training beside other threads, in child processes, and in one process with PyTorch."""

import importlib.util
import multiprocessing

import pytest

from tests.faults.training import Trainer

EIGHT_THREADS = """
    import sys, threading
    from concurrent.futures import ThreadPoolExecutor
    import numba, numbagrad as ng, numpy as np
    from tests.faults.training import Trainer, assert_no_setting_leaked

    try:  # a program's own parallel code starts the layer's threads
        numba.njit(parallel=True)(lambda x: (x * x).sum())(np.ones(1000))
    except ValueError:
        print("absent")
        sys.exit()
    start = threading.Barrier(8)

    def train(seed):
        digest = Trainer(seed, mixed=seed % 3 == 0, batch=40).trained()
        assert not ng.amp.is_autocast_enabled()
        return digest

    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(8, initializer=start.wait) as executor:
        together = list(executor.map(train, range(8)))
    assert_no_setting_leaked()
    print(together == list(map(train, range(8))), len(set(together)))
"""


@pytest.mark.parametrize("layer", ["workqueue", "omp", "tbb"])
def test_eight_threads_plan_and_train_at_once(layer, run_python):
    said = run_python(EIGHT_THREADS, NUMBA_THREADING_LAYER=layer, NUMBA_NUM_THREADS="3")
    if said == "absent":
        pytest.skip(f"Numba cannot load {layer} here")
    assert said == "True 8"


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_a_child_trains_after_its_parent_has(method, run_python):
    code = f"""
        import multiprocessing, warnings
        from tests.faults.training import Trainer

        warnings.simplefilter("ignore", DeprecationWarning)
        trainer = Trainer(batch=40)
        trainer.trained()
        with multiprocessing.get_context("{method}").Pool(1) as pool:
            print(pool.apply(trainer.trained) == trainer.trained())
    """
    assert run_python(code, NUMBA_NUM_THREADS="3") == "True"


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")
@pytest.mark.parametrize("torch_first", [False, True])
def test_pytorch_in_the_same_process(torch_first, run_python):
    code = f"""
        def use_torch():
            import torch
            x = torch.ones(300, 300, requires_grad=True)
            (x @ x).sum().backward()
            assert x.grad[0, 0] == 600

        if {torch_first}:
            use_torch()
        from tests.faults.training import Trainer
        first = Trainer(batch=40).trained()
        use_torch()
        print(first, Trainer(batch=40).trained())
    """
    said = run_python(code, NUMBA_NUM_THREADS="2", OMP_NUM_THREADS="2")
    assert said.split() == [Trainer(batch=40).trained()] * 2
