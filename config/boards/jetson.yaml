# NVIDIA Jetson Nano and Orin. From published limits: nobody has run this file on one yet.
/**:
  ros__parameters:
    backend_order: [gles, opencl]  # both have GLES 3.2; the Nano has no OpenCL
    precision: fp16                # the GPU has halves, which halve the memory traffic
    max_work_group_size: 128       # its limit is unknown; GLES 3.1 promises this much
    max_dispatch_ms: 200           # its time limit is unknown; other boards allow 500 ms
