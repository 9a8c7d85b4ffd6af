"""The generative recommender: train it, ask it, probe its biases, and close its loop."""

from jaxbias.api.looping import Loop, loop
from jaxbias.api.probing import Probe, probe
from jaxbias.api.recommending import Recommendation, recommend
from jaxbias.api.training import Training, train

__all__ = ["Loop", "Probe", "Recommendation", "Training", "loop", "probe", "recommend", "train"]
