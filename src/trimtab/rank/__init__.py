"""The singular values of matmul operands: in a running model, in a file, or in arrays. See workflow.py."""
