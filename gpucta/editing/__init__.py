"""Building and changing a CTA, C&RT or CHAID tree by hand."""
