"""From captured matrices to spectra, shared subspaces and savings. It needs only NumPy."""
