from typedops.kinds import Float, Instance, Tensor
from typedops.model import Catalog, Operator, Parameter, Surface


def build_catalog() -> Catalog:
    data = Parameter("data", Tensor(), role="input")
    alpha = Parameter("alpha", Float(), passing="keyword", default=1.0)
    surface = Surface("ops", tensor=Instance("activations:Tensor"))
    operators = (Operator("relu", (data,)), Operator("elu", (data, alpha)))
    return Catalog("activations", "1.0", (surface,), operators)
