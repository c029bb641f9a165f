"""What every layer uses: typed values, errors, the config, processes, devices, files and statistics."""
