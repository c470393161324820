# How work is cut up on each class of device. The first class whose `when` holds is used: its
# patterns are searched for in the fields of backends.DeviceInfo. The rest is an ops.Tiling.
#
# pixel_buffer_bytes is 0 where the driver copies a pixel buffer to its texture on the CPU, so that
# staging a frame there would only copy it twice. That is read from Mesa 25.0's source.

# Measured on PoCL. The sums fill the CPU's vector registers: 32 with AVX-512, else 16.
pocl_avx512: &pocl
  when: {backend: opencl, software: 'True', vector_width: '^16$'}
  group: 32
  conv_group: 4  # a small layer has few threads, and the cores must share them evenly
  width: 4
  conv_registers: 30
  conv_pixels: 14
  conv_vectors: 4
  load_numbers: true
  winograd_channels: 64
  depthwise_pixels: 16
  multiply_adds_per_ms: 10000000
  pixel_buffer_bytes: 0
pocl:
  <<: *pocl
  when: {backend: opencl, software: 'True'}
  width: 2
  conv_registers: 14
  conv_pixels: 6
  conv_vectors: 2
  winograd_channels: 32
  depthwise_pixels: 12

# Measured on llvmpipe, where a texture fetch costs far more than a spilled register.
llvmpipe:
  when: {software: 'True'}
  group: 32
  conv_group: 32
  width: 1
  conv_registers: 36
  conv_pixels: 8
  conv_vectors: 4
  load_numbers: false
  winograd_channels: 32
  depthwise_pixels: 8
  multiply_adds_per_ms: 2000000
  pixel_buffer_bytes: 0

# No class from here on was measured on a board. Each keeps to few registers and to one dispatch a
# layer, so no Winograd; `gpu_infer tune` finds where a device can do better.
panfrost_midgard: &midgard
  when: {name: 'Mali-T\d', driver: Mesa}
  group: 32
  conv_group: 32
  width: 1
  conv_registers: 3  # two sums, LiteRT's most for fp32 on a T860
  conv_pixels: 2
  conv_vectors: 1
  load_numbers: false
  winograd_channels: 0
  depthwise_pixels: 2
  multiply_adds_per_ms: 300000  # a quarter of ncnn's published speed on a VisionFive 2
  pixel_buffer_bytes: 0
mali_midgard:
  <<: *midgard
  when: {name: 'Mali-T\d'}
  pixel_buffer_bytes: .inf
panfrost: &panfrost  # four sums: the middle of the one to eight that LiteRT uses
  <<: *midgard
  when: {name: 'Mali|Immortalis', driver: Mesa}
  group: 64
  conv_group: 64
  conv_registers: 6
  conv_pixels: 4
  conv_vectors: 2
mali: &four_sums
  <<: *panfrost
  when: {name: 'Mali|Immortalis'}
  pixel_buffer_bytes: .inf
v3d:
  <<: *four_sums
  when: {name: 'V3D'}
  conv_registers: 5  # four pixels of one slice: fewer loads than two of two
  conv_vectors: 1
  pixel_buffer_bytes: 1048576  # the GPU copies at most 65,536 texels
freedreno_before_a6xx: &adreno
  <<: *four_sums
  when: {name: '(^FD|Adreno\D*)[2-5]\d\d', driver: Mesa}
  depthwise_pixels: 4
  pixel_buffer_bytes: 0
adreno:
  <<: *adreno
  when: {name: 'Adreno|^FD\d'}
  pixel_buffer_bytes: .inf
powervr:
  <<: *four_sums
  when: {name: 'PowerVR'}
  group: 32
  conv_group: 32
  depthwise_pixels: 4

# Any other GPU. 64 threads is half of the least that GLES promises.
gpu:
  <<: *four_sums
  when: {}
  conv_registers: 10
  depthwise_pixels: 4
