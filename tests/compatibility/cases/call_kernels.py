from stored_kernels import attrs, ops

options: attrs.pad_text = {"text": "a", "width": 3, "side": "left"}
assert ops.pad_text(**options) == "  a"

ops.pad_text("a", width=3, side="top")  # rejected: arg-type
ops.pad_text("a", width=0, side="left")  # rejected: out-of-bounds
