"""The Python front door: scikit-learn estimators, and saved models. They hold no method."""
