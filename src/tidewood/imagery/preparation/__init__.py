"""Write imagery that is ready to map: stacks, composites and pan-sharpened images."""
