# Rockchip RK3566 (Mali-G52). From published limits: nobody has run this file on one yet.
/**:
  ros__parameters:
    backend_order: [opencl, gles]  # Arm's driver has OpenCL 2.0; Panfrost has GLES 3.1
    precision: fp16                # the GPU has halves, which halve the memory traffic
    max_work_group_size: 256       # Panfrost's limit; Arm's is 384
    max_dispatch_ms: 200           # Panfrost kills jobs at 500 ms
