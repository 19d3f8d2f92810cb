import os
import pickle
import pickletools
import re
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from collection_helpers import AEON, SKTIME, label, make, run_python, toolkit
from packaging.version import parse as parse_version
from saved_models import FOLDER, X, Y, answer, answers, fitted, foreign_names, is_forecaster

from sktime_snp import aeon, forecasting
from sktime_snp._utils.saving import FORMAT_VERSION
from sktime_snp.classification import MultiSNPClassifier

FORECASTERS = [getattr(kit, name) for kit in (forecasting, aeon) for name in forecasting.__all__]
PACKAGE = Path(forecasting.__file__).parent
EVERY = [*SKTIME, *AEON, *FORECASTERS]
FIXTURES = sorted(FOLDER.glob("*/*.pickle"))
if pd.__version__.startswith("2."):
    # Format 1 holds pandas' own pickles, which an older pandas than their writer cannot read.
    FROM_PANDAS_3 = "mtsa_chaos", "nsnp_chaos", "nsnp_pretrained", "nsnp_shops"
    FIXTURES = [p for p in FIXTURES if p.parent.name != "format_1" or p.stem not in FROM_PANDAS_3]
if parse_version(sklearn.__version__) < parse_version("1.8"):
    # A user's readout is scikit-learn's own pickle, and a newer one wrote this LogisticRegression.
    FIXTURES = [p for p in FIXTURES if p.stem != "users_classifier"]

LOAD_AND_ANSWER = """
import pickle, sys, joblib, numpy as np
from pathlib import Path
from saved_models import X, answer
from sktime.base import load

readers = {
    ".pickle": lambda path: pickle.loads(path.read_bytes()),
    ".joblib": joblib.load,
    ".mapped": lambda path: joblib.load(path, mmap_mode="r"),
    ".zip": load,
}
paths = sorted(Path(sys.argv[1]).iterdir())
np.savez(sys.argv[2], **{path.name: answer(readers[path.suffix](path), X) for path in paths})
"""


def test_every_estimator_opens_in_a_new_process_by_every_route(tmp_path):
    folder, expected = tmp_path / "models", {}
    folder.mkdir()
    for cls in EVERY:
        extra = {"linear_path": False} if cls.__name__ == "MTSASNNForecaster" else {}
        model, path = fitted(cls, **extra), folder / label(cls)
        expected[path.name] = answer(model, X)
        path.with_suffix(".pickle").write_bytes(pickle.dumps(model))
        joblib.dump(model, path.with_suffix(".joblib"))
        joblib.dump(model, path.with_suffix(".mapped"))
        if toolkit(cls) == "sktime":
            model.save(path).close()
    run_python("-c", LOAD_AND_ANSWER, folder, tmp_path / "answers.npz", cwd=Path(__file__).parent)
    with np.load(tmp_path / "answers.npz") as loaded:
        assert len(loaded) == 3.5 * len(EVERY)
        for name, actual in loaded.items():
            np.testing.assert_allclose(actual, expected[Path(name).stem], atol=1e-6, err_msg=name)


@pytest.mark.parametrize("cls", EVERY, ids=label)
def test_a_saved_model_names_only_numpy_and_our_public_classes(cls):
    assert foreign_names(fitted(cls)) == set()


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_an_old_model_saved_again_is_plain_and_the_same(path):
    old = pickle.loads(path.read_bytes())
    names = foreign_names(old)
    assert not {n for n in names if not (path.stem.startswith("users") and "sklearn" in n)}
    again = answers(path.stem, pickle.loads(pickle.dumps(old)), X)
    np.testing.assert_equal(again, answers(path.stem, old, X))


def test_a_classifier_of_several_targets_is_plain_too():
    y = pd.DataFrame({"odd": Y, "third": np.arange(len(Y)) % 3})
    model = make(MultiSNPClassifier).fit(X, y)
    assert foreign_names(model) == set()
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_every_released_format_has_fixtures():
    released = (FOLDER.parents[1] / "CHANGELOG.md").read_text("utf-8")
    released = released[re.search(r"^## \d", released, re.MULTILINE).start() :]
    formats = set(re.findall(r"[Ff]ormat (\d+)", released))
    assert {f"format_{number}" for number in formats} == {path.parent.name for path in FIXTURES}


def test_every_saved_class_is_in_a_fixture():
    source = "".join(path.read_text("utf-8") for path in PACKAGE.rglob("*.py"))
    saved = pickle.dumps([pickle.loads(path.read_bytes()) for path in FIXTURES])
    strings = {value for _, value, _ in pickletools.genops(saved) if isinstance(value, str)}
    assert set(re.findall(r'@saved_as\("(.+)"\)', source)) <= strings


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_models_saved_by_released_versions_still_open(path):
    model = pickle.loads(path.read_bytes())
    tolerance = {"rtol": 0.01} if is_forecaster(model) else {"atol": 2e-3}
    with np.load(path.with_suffix(".npz")) as saved:
        actual = answers(path.stem, model, saved["X"])
        assert {"X", *actual} == set(saved)
        for name, values in actual.items():
            np.testing.assert_allclose(values, saved[name], err_msg=name, **tolerance)


def test_a_newer_format_gets_a_clear_error():
    model = fitted(aeon.RCSNPClassifier)
    with pytest.raises(ValueError, match=rf"format {FORMAT_VERSION + 1}.*Upgrade"):
        model.__setstate__(model.__getstate__() | {"format": FORMAT_VERSION + 1})


WITH_OTHER_CONSTANTS = """
import pickle, sys, numpy as np, sktime_snp.snn.training
from packaging.version import parse as parse_version
from saved_models import X, answer

X[0, 0, [3, 9]] = 50, 1e6
models = pickle.loads(open(sys.argv[1], "rb").read())
expected = [answer(pickle.loads(model), X) for model in models]
# These constants are offsets into arrays, and so are part of the format.
layouts = ("simd", "multisnp.kernel", "input_filters", "saving")
fixed = {name for key in sys.modules if key.endswith(layouts) for name in vars(sys.modules[key])}
for module in [module for key, module in sys.modules.items() if key.startswith("sktime_snp.")]:
    for name, value in list(vars(module).items()):
        if name.isupper() and type(value) in (int, float) and name not in {*fixed, "BATCH"}:
            setattr(module, name, 3 * value)
for model, before in zip(models, expected):
    np.testing.assert_allclose(answer(pickle.loads(model), X), before, atol=1e-6)
print(len(models))
"""


def test_predictions_read_no_constant_of_the_code(tmp_path):
    """It runs without Numba's compiler, which would freeze the constants."""
    models = [pickle.dumps(fitted(cls)) for cls in AEON]
    (tmp_path / "models").write_bytes(pickle.dumps(models))
    options = {"cwd": Path(__file__).parent, "env": os.environ | {"NUMBA_DISABLE_JIT": "1"}}
    assert int(run_python("-c", WITH_OTHER_CONSTANTS, tmp_path / "models", **options)) == len(AEON)
