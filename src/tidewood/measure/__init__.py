"""From class rasters to figures that can be signed: area, change, accuracy and the report."""
