"""Any imagery as named bands in physical units on one grid, read by window with a validity mask."""

from tidewood.imagery.scene import Scene, open_scene
from tidewood.imagery.source import ImageSource

__all__ = ["ImageSource", "Scene", "open_scene"]
