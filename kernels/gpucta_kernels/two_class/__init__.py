"""Two classes: the best rule of an attribute, its leave-one-out, its p, and the pruning of trees."""
