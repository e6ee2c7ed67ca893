"""Networks, losses, recipes, validation and export: the only package that imports torch."""
