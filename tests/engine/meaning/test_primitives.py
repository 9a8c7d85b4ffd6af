"""A new release of JAX may write an old function with a new primitive. Each must be read, or be refused on purpose."""

import re
import subprocess
import sys

from jaxbias.engine.evaluation.arithmetic import balls
from jaxbias.engine.meaning import library
from jaxbias.engine.meaning.equations import COMPARISONS, MOVES, SELECTS, SUMS
from jaxbias.engine.meaning.interpreter import CALLS
from jaxbias.engine.prove.kernel import matrices
from jaxbias.engine.prove.kernel.rules import Rules

# In a process of its own, since other libraries add primitives.
LISTING = """
import gc, jax.scipy.linalg, jax.scipy.special, jax.scipy.stats
from jax.extend.core import Primitive
print(*(each.name for each in gc.get_objects() if isinstance(each, Primitive)))
"""
RULES = Rules(lambda: None)
IN_BOTH = {*MOVES, *SELECTS, *SUMS, *COMPARISONS, *CALLS, *library._PRIMITIVES} | set(
    """scan while cond custom_linear_solve convert_element_type iota integer_pow square round is_finite
    reduce_prod cumprod reduce_and reduce_or scatter scatter-add scatter-max scatter-min scatter-mul scatter-sub
    sort top_k argmax argmin""".split()
)
IN_BALLS = {
    *balls._OPERATORS,
    *balls._BITS,
    *balls._ON_WHOLE_NUMBERS,
    *balls.FUNCTIONS,
    *balls.FACTORISATIONS,
}
IN_PROOFS = {*RULES.of_any, *RULES.of_floats, *RULES.of_truths, *RULES.of_wholes, *matrices.RULES}
# Keys and bits have no rounding, so JAX itself computes them.
BY_JAX = """random_.* rng_.* threefry.* philox.* iota_2x32_shape bitcast_convert_type nextafter clz population_count
    mulhi shift_right_logical reduce_xor platform_index lu_pivots_to_permutation"""
ONLY_IN_BALLS = set("bessel_i0e bessel_i1e igamma igammac regularized_incomplete_beta zeta".split())
REFUSED = {
    "complex numbers": "complex conj real imag fft eig schur",
    "other factorisations": """qr geqp3 geqrf ormqr householder_product hessenberg tridiagonal.* cholesky_update
        symmetric_product""",
    "windows and fused layers": """conv_general_dilated reduce reduce_window.* select_and_.* ragged_.*
        dot_product_attention.* scaled_.* cudnn_fusion""",
    "approximate results": "approx_top_k reduce_precision igamma_grad_a",
    "devices": """all_.* p(broadcast|max|min|permute|recv|reduced|send|sum|vary).* .*reduce_scatter.* .*unreduced.*
        reduced_vary_cast_p axis_index .*shard.* .*_constraint core_map custom_partitioning relayout (un)?pin
        program_order""",
    "state and effects": """.*_ref .*_callback debug_print get swap addupdate freeze run_state box_.* new_(box|log)
        log_(extend|read) check create_token after_all dce_sink empty2? tie unreachable""",
    "opaque calls": """call_.* ffi_call composite linear_call create_linear custom_(lin|jvp_call_jaxpr|vmap_call)
        remat_opt""",
    "JAX's own types": "dim_as_value dimension_size shape_assertion (to|from)_edtype broadcast_to zeros_like",
}


def test_every_primitive_is_read_or_refused():
    names = subprocess.run(
        [sys.executable, "-c", LISTING], capture_output=True, text=True, check=True
    ).stdout.split()
    unread = {
        name
        for name in names
        if not re.fullmatch("|".join(" ".join([BY_JAX, *REFUSED.values()]).split()), name)
    } - IN_BOTH
    assert len(names) > 200
    assert unread - IN_BALLS == set()
    assert unread - IN_PROOFS == ONLY_IN_BALLS
