"""Files, frames and SQL become one Arrow-backed Dataset, and a Dataset becomes the Sample of an analysis."""
