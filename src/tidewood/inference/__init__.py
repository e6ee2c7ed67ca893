"""Model cards, the choice of device and runtime, tiling and blending."""
