"""Recommenders: audit the lists of any, probe its biases and close its loop, or train our generative one."""

from jaxbias.api.exposing import Exposure, exposure
from jaxbias.api.looping import Loop, loop
from jaxbias.api.probing import Probe, probe
from jaxbias.api.recommending import Recommendation, recommend
from jaxbias.api.training import Training, train
from jaxbias.recsys.scoring.baselines import Markov, Popularity, RecentPopularity
from jaxbias.recsys.scoring.protocol import Recommender, UserHistories

__all__ = [
    "Exposure",
    "Loop",
    "Markov",
    "Popularity",
    "Probe",
    "RecentPopularity",
    "Recommendation",
    "Recommender",
    "Training",
    "UserHistories",
    "exposure",
    "loop",
    "probe",
    "recommend",
    "train",
]
