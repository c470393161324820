# Adreno 506. From published limits: nobody has run this file on one yet.
/**:
  ros__parameters:
    backend_order: [gles, opencl]  # Qualcomm's driver and Mesa's both have GLES 3.1
    precision: fp16                # the GPU has halves, which halve the memory traffic
    max_work_group_size: 512       # Mesa's limit
    max_dispatch_ms: 200           # under Mesa, jobs are killed at 500 ms
