"""CPU drivers: vector lanes and threads."""
