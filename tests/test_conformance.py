"""Both toolkits' own suites, with nothing skipped. The forecasters' are beside their tests."""

from aeon.testing.estimator_checking import check_estimator as check_aeon
from collection_helpers import AEON, SKTIME, each
from sktime.utils.estimator_checks import check_estimator as check_sktime


@each(classes=SKTIME)
def test_sktime_conformance(cls):
    results = check_sktime(cls, raise_exceptions=True, verbose=False)
    assert set(results.values()) == {"PASSED"}


@each(classes=AEON)
def test_aeon_conformance(cls):
    results = check_aeon(cls, raise_exceptions=True)
    assert set(results.values()) == {"PASSED"}
