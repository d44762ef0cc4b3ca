"""CUDA drivers: grids and batches."""
