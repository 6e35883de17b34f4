"""The one matrix product behind the compiled networks.

Their matrices are small, and are used thousands of times a second. BLAS lays the weights out anew
for each call, and Numba's own loops keep no sums in registers, which makes both slower.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, typeof, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from cutwatch.client.packing import Samples, unpack

# A tile of sums fills half of the vector registers.
ROWS = 8
_CPU_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]
COLUMNS = 32 if "+avx512f" in _CPU_FEATURES else 8
NARROW = COLUMNS // 2

# Fused and reordered arithmetic, but NaN stays NaN.
compiled = njit(cache=True, nogil=True, fastmath={"contract", "reassoc"}, error_model="numpy")


class Layer(NamedTuple):
    panels: Samples
    """Shape (panels, 1 + inputs, COLUMNS). The first row of each is the bias."""
    narrow_panels: Samples
    """One of half the width for the last outputs, if they fit it. Else none."""
    outputs: int
    width: int
    """The outputs, padded to whole panels."""


def layer(weights: Samples, bias: Samples) -> Layer:
    """`weights` has shape (outputs, inputs), as in torch."""
    width = -(-len(bias) // NARROW) * NARROW
    split = width - width % COLUMNS
    panels = _panels(weights[:split], bias[:split], COLUMNS)
    return Layer(panels, _panels(weights[split:], bias[split:], NARROW), len(bias), width)


def _panels(weights: Samples, bias: Samples, columns: int) -> Samples:
    starts, depth = range(0, len(bias), columns), 1 + weights.shape[1]
    # NumPy's allocator asks for huge pages, and Numba's does not.
    panels: Samples = aligned.py_func(len(starts) * depth * columns).reshape(-1, depth, columns)
    for panel, start in zip(panels, starts, strict=True):
        part = weights[start : start + columns]
        panel[0, : len(part)], panel[1:, : len(part)] = bias[start : start + columns], part.T
    return panels


@compiled
def aligned(size: int) -> Samples:
    """Zeros that start on a cache line, since a vector that straddles two loads at half speed."""
    spare = np.zeros(size + 16, np.float32)
    start = -(spare.ctypes.data // 4) % 16
    return spare[int(start) : int(start) + size]


@compiled
def rectified(value: np.float32) -> np.float32:
    return np.float32(0) if value < 0 else value


@compiled
def multiply(inputs: Samples, stride: int, rows: int, layer: Layer, outputs: Samples) -> None:
    """Row r of the flat `outputs` is the layer applied to `inputs[r * stride :]`.

    Rows may overlap, which makes a convolution. Both arrays must have room for whole tiles.
    """
    width = layer.width
    for panel in range(len(layer.panels)):
        for row in range(0, rows, ROWS):
            target = outputs[row * width + panel * COLUMNS :]
            _tile(COLUMNS, inputs[row * stride :], stride, layer.panels[panel], target, width)
    for narrow in layer.narrow_panels:
        for row in range(0, rows, ROWS):
            target = outputs[(row + 1) * width - NARROW :]
            _tile(NARROW, inputs[row * stride :], stride, narrow, target, width)


def _define_tile(
    _: Any, columns: Any, inputs: Any, stride: Any, panel: Any, outputs: Any, width: Any
) -> Any:
    """`outputs[r * width :][:columns] = panel[0] + inputs[r * stride :] @ panel[1:]` for ROWS r."""
    lanes = columns.literal_value

    def generate(context: Any, code: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), lanes)
        source, weights, target = (
            context.make_array(signature.args[n])(context, code, arguments[n]) for n in (1, 3, 4)
        )
        vectors = code.bitcast(weights.data, vector.as_pointer())
        first_lane = ir.Constant(ir.VectorType(ir.IntType(32), lanes), None)

        def rows_of(array: Any, step: Any) -> list[Any]:
            return [code.gep(array.data, [code.mul(step, step.type(r))]) for r in range(ROWS)]

        sums = [cgutils.alloca_once_value(code, code.load(vectors, align=4)) for _ in range(ROWS)]
        one = cgutils.intp_t(1)
        with cgutils.for_range(code, code.sub(code.extract_value(weights.shape, 0), one)) as loop:
            row = code.load(code.gep(vectors, [code.add(loop.index, one)]), align=4)
            for total, start in zip(sums, rows_of(source, arguments[2]), strict=True):
                value = code.load(code.gep(start, [loop.index]))
                spread = code.insert_element(vector(None), value, cgutils.int32_t(0))
                spread = code.shuffle_vector(spread, spread, first_lane)
                product = code.fmul(spread, row, flags=["contract"])
                code.store(code.fadd(code.load(total), product, flags=["contract"]), total)
        for total, start in zip(sums, rows_of(target, arguments[5]), strict=True):
            code.store(code.load(total), code.bitcast(start, vector.as_pointer()), align=4)

    return types.void(columns, inputs, types.intp, panel, outputs, types.intp), generate


_tile: Any = intrinsic(prefer_literal=True)(_define_tile)


def compile_for(function: Any, *examples: object) -> None:
    """Compiles for arguments of these types, so that a replica's first bundle need not wait."""
    function.compile(tuple(map(typeof, examples)))


ANY_ROW, ANY_TABLE = np.zeros(1, np.float32), np.zeros((1, 1), np.float32)
ANY_SAMPLES = unpack(b"", 1)  # read-only, which Numba takes as another type
ANY_LAYER = layer(ANY_TABLE, ANY_ROW)
