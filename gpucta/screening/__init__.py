"""Screening: every attribute alone, with the error controlled over all of them."""
