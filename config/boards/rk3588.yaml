# Rockchip RK3588 (Mali-G610). From published limits: nobody has run this file on one yet.
/**:
  ros__parameters:
    backend_order: [opencl, gles]  # Arm's driver has OpenCL 3.0; Mesa has GLES 3.1
    precision: fp16                # the GPU has halves, which halve the memory traffic
    max_work_group_size: 256       # Mesa's limit; Arm's is 1024
    max_dispatch_ms: 2000          # under Mesa, jobs are killed at 5 s
