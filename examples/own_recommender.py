"""Probe a recommender from another library. Needs `pip install "jaxbias[implicit]"`.

python examples/own_recommender.py [LOG]
"""

import sys

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

import jaxbias as jb


class MatrixFactorisation:
    def fit(self, histories):
        self.model = AlternatingLeastSquares(factors=16, regularization=1.0, iterations=5, random_state=0)
        self.model.fit(histories.matrix(), show_progress=False)

    def score(self, histories):
        # The probes change the histories, so each user's vector is worked out from the one that is given.
        users = self.model.recalculate_user(np.arange(len(histories)), histories.matrix())
        return users @ self.model.item_factors.T


def main(log="synthetic"):
    with threadpool_limits(1, "blas"):  # implicit has threads of its own
        loop = jb.rec.loop(
            log, recommender=MatrixFactorisation(), shares=[0.5], mitigations=["reranking=0.6"], rounds=3
        )
        probe = jb.rec.probe(MatrixFactorisation(), log, loop=loop)
    for finding in probe.findings:
        print(f"{finding['verdict']:>9}  {finding['statement']}: {finding['measured']}")
    return probe


if __name__ == "__main__":
    print(f"Report: {main(*sys.argv[1:]).save() / 'report.html'}")
