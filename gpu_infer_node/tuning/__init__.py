"""Searching for faster kernels on the actual device, and keeping what was found."""
