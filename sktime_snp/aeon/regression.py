"""Regressors for aeon."""

from sktime_snp._adapters.aeon_collection import AeonRegressor
from sktime_snp._models.multisnp import MultiSNPRegression
from sktime_snp._models.rc_snp import RCRMSSNPRegression, RCSNPRegression


class MultiSNPRegressor(MultiSNPRegression, AeonRegressor):
    """Hundreds of tiny delayed NSNP reservoirs, their spike statistics, and a ridge readout.

    Examples
    --------
    >>> from aeon.datasets import load_covid_3month
    >>> from sktime_snp.aeon import MultiSNPRegressor
    >>> model = MultiSNPRegressor(random_state=0).fit(*load_covid_3month(split="train"))
    >>> model.predict(load_covid_3month(split="test")[0]).shape
    (61,)
    """


class RCSNPRegressor(RCSNPRegression, AeonRegressor):
    """RC-SNP (Peng et al. 2024): an NSNP reservoir's last state, and a ridge readout.

    Examples
    --------
    >>> from aeon.datasets import load_covid_3month
    >>> from sktime_snp.aeon import RCSNPRegressor
    >>> model = RCSNPRegressor(random_state=0).fit(*load_covid_3month(split="train"))
    >>> model.predict(load_covid_3month(split="test")[0]).shape
    (61,)
    """


class RCRMSSNPRegressor(RCRMSSNPRegression, AeonRegressor):
    """RC-RMS-SNP (Peng et al. 2024): an NSNP reservoir's model space, and a ridge readout.

    Examples
    --------
    >>> from aeon.datasets import load_covid_3month
    >>> from sktime_snp.aeon import RCRMSSNPRegressor
    >>> model = RCRMSSNPRegressor(random_state=0).fit(*load_covid_3month(split="train"))
    >>> model.predict(load_covid_3month(split="test")[0]).shape
    (61,)
    """
