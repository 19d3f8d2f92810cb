"""MTSA-SNN as plain PyTorch modules on snnTorch neurons. Needs the ``snn`` extra."""

from sktime_snp._utils.extras import require

require("snn")

from sktime_snp.snn.lif import MultiStepLIF, NormLIF  # noqa: E402
from sktime_snp.snn.network import MTSASNN, Activity  # noqa: E402

__all__ = ["MTSASNN", "Activity", "MultiStepLIF", "NormLIF"]
