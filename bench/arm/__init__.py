"""What the boards' own compilers make of a model's kernels. It estimates, and times nothing."""
