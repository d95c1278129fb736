from typing import Annotated, Literal

from annotated_types import Ge

from typedops import operator


@operator
def pad_text(text: str, *, width: Annotated[int, Ge(1)], side: Literal["left", "right"]) -> str:
    return text.rjust(width) if side == "left" else text.ljust(width)
