"""Whether a tree will hold up, which tree to choose, and the study-design tools that build on trees."""
