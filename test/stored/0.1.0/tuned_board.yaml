# Written by gpu_infer tune (8674da5e).
# deep.onnx took 0.8 ms on pthread-skylake-avx512-AMD EPYC (software driver).
/**:
  ros__parameters:
    backend: opencl
    backend_order:
    - opencl
    - gles
    precision: fp32
    max_work_group_size: 64
    device: ''
    max_texture_size: 0
    max_dispatch_ms: 200.0
