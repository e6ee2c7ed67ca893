"""How Tidewood looks in QGIS."""
