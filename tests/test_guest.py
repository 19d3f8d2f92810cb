"""The package as a guest in someone's program."""

import _thread
import gc
import io
import multiprocessing
import os
import random
import signal
import sys
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pytest
import torch
from collection_helpers import AEON, SKTIME, each, fit, make, needs_fork, output, run_python, waves
from threadpoolctl import threadpool_info, threadpool_limits
from tqdm import tqdm

from sktime_snp._core.collection import cases as series
from sktime_snp._core.collection.scaling import Scaler
from sktime_snp._models.collection import features
from sktime_snp._utils import parallel
from sktime_snp.aeon import MTSASNNClassifier, MultiSNPClassifier

X, Y = waves(100)


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(features, "CHUNK_FEATURES", 1)


def test_importing_the_package_loads_no_optional_library():
    script = "import sys, sktime_snp.classification, sktime_snp.nodes; print(*sys.modules)"
    assert not {"torch", "aeon", "matplotlib"} & set(run_python("-c", script).split())


def test_a_missing_extra_gives_the_install_command():
    script = """
import sys
sys.modules.update(dict.fromkeys(["snntorch", "aeon", "matplotlib"]))
for module in ("snn", "aeon", "plotting"):
    try:
        __import__(f"sktime_snp.{module}")
    except ImportError as error:
        print(str(error).split("run: ")[1])
"""
    lines = run_python("-c", script).splitlines()
    assert lines == [f'pip install ".[{extra}]"' for extra in ("snn", "aeon", "plot")]


def test_a_seed_gives_the_same_result_in_another_process(tmp_path):
    script = """
import sys, numpy as np
from collection_helpers import *
np.savez(sys.argv[1], *(output(fit(make(cls), *waves()), waves(seed=1)[0]) for cls in SKTIME))
"""
    run_python("-c", script, tmp_path / "results.npz", cwd=Path(__file__).parent)
    with np.load(tmp_path / "results.npz") as results:
        for cls, theirs in zip(SKTIME, results.values(), strict=True):
            ours = output(fit(make(cls), *waves()), waves(seed=1)[0])
            np.testing.assert_array_equal(ours, theirs)


@each(classes=AEON, networks=False)
def test_results_do_not_depend_on_n_jobs(cls, small_chunks):
    one, several = (output(fit(make(cls, n_jobs=n), X, Y), X) for n in (1, 3))
    np.testing.assert_array_equal(one, several)


@each(classes=SKTIME)
def test_one_model_serves_several_threads_and_changes_nothing_global(cls, small_chunks, capsys):
    def snapshot():
        return (
            np.random.get_state()[1].tobytes(),  # noqa: NPY002
            random.getstate(),
            torch.get_rng_state().tolist(),
            torch.get_num_threads(),
            [pool["num_threads"] for pool in threadpool_info()],
            list(warnings.filters),
        )

    options = {"n_jobs": 2} if "n_jobs" in make(cls).get_params() else {}
    fit(make(cls), X, Y)  # libraries that load on first use add their own filters
    with threadpool_limits(2, "blas"):
        before = snapshot()
        model = fit(make(cls, random_state=None, **options), X, Y)
        parts = np.split(X, 4) * 2
        expected = [output(model, part) for part in parts]
        with ThreadPoolExecutor(4) as pool:
            np.testing.assert_allclose(
                list(pool.map(partial(output, model), parts)), expected, 1e-6
            )
        assert snapshot() == before
    assert capsys.readouterr() == ("", "")


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@each(("Classifier", "Clusterer"), AEON)
def test_fit_and_predict_work_after_a_fork(cls, small_chunks):
    options = {"n_jobs": 2} if "n_jobs" in make(cls).get_params() else {}
    with threadpool_limits(2):
        model = fit(make(cls, **options), X, Y)
        expected = output(model, X)

        def check():
            np.testing.assert_allclose(output(model, X), expected, atol=1e-6)
            assert output(fit(make(cls, **options), X, Y), X).shape == expected.shape

        child = multiprocessing.get_context("fork").Process(target=check, daemon=True)
        child.start()
        child.join(60)
    child.kill()
    assert child.exitcode == 0


@pytest.fixture
def ctrl_c():
    """A shell's background job ignores SIGINT, and so would `interrupt_main`."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_interrupt_abandons_the_remaining_chunks(n_jobs, ctrl_c):
    started = []

    def work(chunk):
        started.append(chunk)
        if chunk == 3:
            _thread.interrupt_main()

    with pytest.raises(KeyboardInterrupt):
        list(parallel.map_chunks(work, range(10_000), 10_000, n_jobs, "work"))
    assert 4 <= len(started) < 20


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_bar_shows_on_a_terminal_only(monkeypatch, small_chunks, is_terminal):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(parallel, "tqdm", lambda items, delay, **rest: tqdm(items, **rest))
    make(MultiSNPClassifier).fit(X, Y)
    assert ("Reservoirs" in stream.getvalue()) if is_terminal else stream.getvalue() == ""


@each(("Classifier", "Clusterer"), SKTIME, networks=False)
def test_refits_leave_nothing_behind(cls):
    model, counts = make(cls), []
    for _ in range(2):
        for _ in range(10):
            model.fit(X[:50], Y[:50])
        gc.collect()
        counts.append(len(gc.get_objects()))
    assert counts[1] - counts[0] < 10


@each("Classifier")
def test_a_memory_mapped_array_is_never_copied_whole(cls, tmp_path, monkeypatch):
    model = make(cls).fit(*waves(length=1000, channels=8))
    mapped = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", np.float64, (1500, 8, 1000))
    mapped[:, :, ::3] = 1
    mapped.flags.writeable = False
    monkeypatch.setattr(series, "CHUNK_VALUES", 2**16)
    model.predict(mapped[:2])
    tracemalloc.start()
    predicted = model.predict(mapped)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(set(predicted)) == 1
    assert peak < mapped.nbytes / 3


@each("Classifier", AEON, networks=False)
def test_joblibs_multiprocessing_back_end_gives_the_same_result(cls, small_chunks):
    expected = output(fit(make(cls), X, Y), X)
    with joblib.parallel_config(backend="multiprocessing"):
        np.testing.assert_array_equal(output(fit(make(cls, n_jobs=2), X, Y), X), expected)


def test_the_kernels_give_the_same_result_without_the_compiler():
    script = """
from collection_helpers import *
for cls in AEON[1], AEON[3]:
    print(*output(fit(make(cls), *waves(6, 20)), waves(2, 20)[0])[:, 0])
"""
    results = [
        run_python("-c", script, cwd=Path(__file__).parent, env=os.environ | setting).split()
        for setting in ({}, {"NUMBA_DISABLE_JIT": "1"})
    ]
    np.testing.assert_allclose(*np.array(results, float), atol=1e-3)


@pytest.mark.parametrize(
    "context",
    [
        torch.no_grad,
        torch.inference_mode,
        partial(torch.autocast, "cpu"),
        partial(torch.device, "meta"),
    ],
    ids=["no_grad", "inference_mode", "autocast", "device"],
)
def test_mtsa_snn_ignores_the_callers_torch_modes(context):
    expected = output(fit(make(MTSASNNClassifier, device="cpu"), X, Y), X)
    with context():
        actual = output(fit(make(MTSASNNClassifier, device="cpu"), X, Y), X)
    np.testing.assert_array_equal(actual, expected)


@needs_fork
def test_mtsa_snn_works_in_a_fork_that_is_the_first_to_import_it():
    script = """
import os, signal, torch
torch.set_num_threads(2)
torch.ones(2**22).exp().sum()  # starts the thread pool
if not os.fork():
    signal.alarm(120)
    from collection_helpers import *
    model = fit(make(AEON[0], max_iter=2, n_tokens=16, n_features=64), *waves(100))
    print(len(output(model, waves()[0])), torch.get_num_threads(), flush=True)
    os._exit(0)
os.wait()
"""
    environment = os.environ | {"OMP_NUM_THREADS": "2", "MKL_NUM_THREADS": "2"}
    printed = run_python("-c", script, cwd=Path(__file__).parent, env=environment)
    assert printed.split() == ["24", "2"]


@each()
def test_an_interrupted_call_leaves_the_model_whole_or_unfitted(cls, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    model = fit(make(cls), X, Y)
    expected = output(model, X)
    with monkeypatch.context() as patch:
        patch.setattr(Scaler, "__call__", interrupt)
        with pytest.raises(KeyboardInterrupt):
            output(model, X)
    np.testing.assert_array_equal(output(model, X), expected)
    with monkeypatch.context() as patch:
        patch.setattr(Scaler, "__call__", interrupt)
        with pytest.raises(KeyboardInterrupt):
            fit(model, X, Y)
    assert not model.is_fitted
    assert not hasattr(model, "model_")
    with pytest.raises(ValueError, match="not been fitted"):
        output(model, X)
    np.testing.assert_array_equal(output(fit(model, X, Y), X), expected)
