"""The precisions that peaks are given for, and the many ways in which people spell them."""

import re
from functools import lru_cache

# The patterns see a name in lower case, without its library's prefix or any punctuation.
_SPELLINGS = {
    "fp64": r"(fp|f|float)64|64true|double",
    "fp32": r"(fp|f|float)32|32true|float|single",
    "tf32": r"(tf|tfloat|tensorfloat)32",
    "fp16": r"(amp|mixed)?(fp|f|float)16(amp|mixed|true)?|half|amp|16(mixed|true)",
    "bf16": r"(amp|mixed)?(bf|bfloat)16(amp|mixed|true)?",
    "fp8": r"(mx)?(fp|f|float|bf)8(e\dm\d\w*)?|e4m3\w*|e5m2\w*",
    "fp4": r"(mx|nv)?(fp|f|float)4(e2m1\w*)?|e2m1\w*",
    "int8": r"(q?u?int|[isu])8|w8a8(int8)?|(un)?signedchar",
    "int4": r"(q?u?int|[isu])4(x2)?",
}
PRECISIONS = tuple(_SPELLINGS)

_WRAPPER = re.compile(r"(?:<class |<dtype: |dtype\(|tensor\()'?(.+?)'?[>)]")


@lru_cache(maxsize=1024)
def precision_named(dtype: str) -> str | None:
    """One of `PRECISIONS`, or `None` for any other type.

    It reads `half`, `fp8_e4m3`, `torch.bfloat16`, `c10::Half` and `<class 'numpy.float16'>` alike.
    """
    name = dtype.strip().lower()
    if wrapped := _WRAPPER.fullmatch(name):
        name = wrapped[1]
    plain = re.sub(r"[\W_]", "", re.split(r"\.|::", name)[-1])
    return next((each for each, spelt in _SPELLINGS.items() if re.fullmatch(spelt, plain)), None)
