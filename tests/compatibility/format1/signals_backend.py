from typing import Any


def run_operator(operator: str, inputs: dict[str, Any], attributes: dict[str, Any]) -> Any:
    if operator == "slice":
        start, stop = attributes["span"]
        return inputs["data"][start:stop][:: 1 if attributes["order"] == "forward" else -1]
    scaled = inputs["data"] * attributes["factor"]
    return scaled if attributes["no_bias"] else scaled + inputs["bias"]
