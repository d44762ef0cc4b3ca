"""One attribute: its rule, leave-one-out, significance and performance figures."""
