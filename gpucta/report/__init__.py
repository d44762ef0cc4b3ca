"""Renderers. They compute nothing."""
