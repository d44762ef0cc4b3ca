"""C&RT and CHAID: the best split of a node, its surrogates, the merging of categories, and risks."""
