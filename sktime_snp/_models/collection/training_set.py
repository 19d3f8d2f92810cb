"""The training cases as a fit sees them: distinct, grouped, and sampled by class."""

import numpy as np

from sktime_snp._core.collection.cases import Cases
from sktime_snp._core.readout.problem import Rows
from sktime_snp._models.collection.splits import stratified_sample
from sktime_snp._models.collection.tasks import Task


class TrainingSet:
    """Copies of a case become one weighted case, with their mean target.

    Left out on its own, a case would be predicted by its copy, and the penalty would vanish.
    """

    def __init__(self, cases: Cases, task: Task, rng: np.random.Generator) -> None:
        self.task, self.rng, self.given_hashes = task, rng, cases.hashes()
        _, first, inverse = np.unique(self.given_hashes, return_index=True, return_inverse=True)
        #: The given row that first shows each distinct case, and each given row's distinct case.
        self.firsts, self.places = np.unique(first[inverse], return_inverse=True)
        self.cases = cases if len(first) == len(cases) else cases.subset(self.firsts)
        self.copies, self.sums = np.bincount(self.places), task.sums(self.places)
        self.strata = task.strata[self.firsts]
        groups = None if task.groups is None else task.groups[self.firsts]
        self.has_groups = groups is not None and 1 < len(np.unique(groups)) < len(first)
        self.groups = groups if groups is not None and self.has_groups else np.arange(len(first))

    def targets(self, rows: Rows) -> np.ndarray:
        return self.sums[rows].toarray() / self.copies[rows, None]

    def other_copies(self) -> tuple[np.ndarray, np.ndarray]:
        """For each given case, the summed targets and the number of its copies in other groups."""
        groups = np.arange(len(self.places)) if self.task.groups is None else self.task.groups
        own = np.unique(self.places * (groups.max() + 1) + groups, return_inverse=True)[1]
        sums = self.sums[self.places] - self.task.sums(own)[own]
        return sums.toarray(), (self.copies[self.places] - np.bincount(own)[own])[:, None]

    def sample(self, size: int, most: float = 1.0) -> np.ndarray:
        """About `size` rows, with some of every class and at most the fraction `most` of any."""
        return stratified_sample(self.strata, size, most, self.rng)

    def held_out_weights(self, rows: np.ndarray) -> np.ndarray:
        """How many cases each of the sampled `rows` stands for, when its group is held out.

        A class with no second group is then unknown, which says nothing of how sure the model may
        be. Its cases get 0.
        """
        base = self.groups.max() + 1
        n_groups = np.bincount(np.unique(self.strata * base + self.groups) // base)
        strata = self.strata[rows]
        return (
            np.bincount(self.strata)[strata] / np.bincount(strata)[strata] * (n_groups > 1)[strata]
        )
