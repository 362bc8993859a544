"""Statistics and kernels. Modules with a `.pxd` are compiled; nothing here knows of river."""
