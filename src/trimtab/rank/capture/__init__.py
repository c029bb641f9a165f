"""What every runtime gives the analysis, and how a tensor is read as matrices."""
