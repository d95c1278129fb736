"""`mx.module`, or `mx.mod`: `Module` for prediction."""

from typedops.mxnet.models.module import Module

__all__ = ["Module"]
