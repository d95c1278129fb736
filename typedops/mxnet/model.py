"""`mx.model`: checkpoints, and `FeedForward` for prediction."""

from typedops.mxnet.models.checkpoints import load_checkpoint, load_params, save_checkpoint
from typedops.mxnet.models.feedforward import FeedForward

__all__ = ["FeedForward", "load_checkpoint", "load_params", "save_checkpoint"]
