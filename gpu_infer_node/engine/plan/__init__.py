"""A graph made ready for one device: kernels chosen, memory placed, launches prepared."""
