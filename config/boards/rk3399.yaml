# Rockchip RK3399 (Mali-T860). From published limits: nobody has run this file on one yet.
/**:
  ros__parameters:
    backend_order: [opencl, gles]  # Arm's driver has OpenCL 1.2; Panfrost has GLES 3.1
    precision: fp16                # the GPU has halves, which halve the memory traffic
    max_work_group_size: 128       # Arm's driver advertises 256, but refuses many kernels at that
    max_dispatch_ms: 200           # Panfrost kills jobs at 500 ms
