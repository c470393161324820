# How work is cut up, for each class of device. The fields are those of ops.Blocking.

# Not measured on a board. Eight sums a thread fit the registers of small GPUs, and 64 threads is
# half of the least that GLES promises.
gpu:
  group: 64
  width: 1
  conv_pixels: 4
  conv_vectors: 2
  channels_first: false
  depthwise_pixels: 4
  multiply_adds_per_ms: 300000  # a quarter of ncnn's published speed on a VisionFive 2

# Measured on PoCL: twelve float8 sums fill AVX2's sixteen registers.
software_opencl:
  group: 32
  width: 2
  conv_pixels: 6
  conv_vectors: 2
  channels_first: true
  depthwise_pixels: 8
  multiply_adds_per_ms: 10000000

# Measured on llvmpipe, where a texture fetch costs about thirty multiplies.
software_gles:
  group: 32
  width: 1
  conv_pixels: 6
  conv_vectors: 2
  channels_first: false
  depthwise_pixels: 6
  multiply_adds_per_ms: 2000000
