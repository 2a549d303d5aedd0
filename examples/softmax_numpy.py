import numpy as np

import ulpfuzz


@ulpfuzz.target("softmax", framework="numpy", dtypes=["f16", "f32"])
def mine(x: np.ndarray, axis: int) -> np.ndarray:
    wide = x.astype(np.float64)
    powers = np.exp(wide - wide.max(axis, keepdims=True))
    return (powers / powers.sum(axis, keepdims=True)).astype(x.dtype)
