"""Rewrites of the lowered graph, in order. A fused node keeps its last original tensor's name."""

from .fold_scales import fold_scales
from .fuse_steps import fuse_steps
from .merge_moves import merge_moves
from .swish import recognise_swish
from .views import find_views

REWRITES = [fold_scales, recognise_swish, fuse_steps, merge_moves, find_views]
