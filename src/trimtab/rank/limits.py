"""Past these, an array or a model is refused. docs/input-files.md lists them."""

PACKED_ARRAY_BYTES = 16 << 30  # of one array in a compressed .npz, unpacked
SPELLED_BYTES = 4 << 30  # of one tensor that --input fills
NPY_HEADER_BYTES = 10_000  # NumPy's own, which it checks only once it has read the header
INDEX_BYTES = 64 << 20  # of a safetensors index
ONNX_BYTES = 2 << 30  # protobuf's own; external data doesn't count
ONNX_NODES = 2_000_000  # with its functions inlined
