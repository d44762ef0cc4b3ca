"""Numeric kernels: arrays in, arrays out.

The top level holds the arithmetic, written once. `cpu` and `cuda` hold the loops that drive it.
"""
