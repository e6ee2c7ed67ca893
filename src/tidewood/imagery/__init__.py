"""Any imagery as named bands in physical units on one grid, read by window with a validity mask."""

from tidewood.imagery.opening import open_scene
from tidewood.imagery.scene import Scene
from tidewood.imagery.source import ImageSource

__all__ = ["ImageSource", "Scene", "open_scene"]
