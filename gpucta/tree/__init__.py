"""The one tree model, shared by CTA, C&RT and CHAID."""
