"""Graph rewrites, in the order they run. A fused node keeps its last original tensor's name."""

from .batch_norm import fold_batch_norm
from .elementwise import lower_elementwise
from .fuse_steps import fuse_steps
from .gemm import gemm_as_conv
from .global_pool import global_pool_as_windows
from .merge_moves import merge_moves
from .moves import lower_moves
from .silu import recognise_silu
from .views import find_views

REWRITES = [
    gemm_as_conv,
    global_pool_as_windows,
    fold_batch_norm,
    recognise_silu,
    lower_elementwise,
    fuse_steps,
    lower_moves,
    merge_moves,
    find_views,
]
