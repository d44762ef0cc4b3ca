"""The search for hierarchical logit, probit and loglinear models."""
