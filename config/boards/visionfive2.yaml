# VisionFive 2 (PowerVR BXE-4-32). From published limits: nobody has run this file on one yet.
/**:
  ros__parameters:
    backend_order: [opencl, gles]  # the driver has OpenCL C 1.2 and GLES 3
    precision: fp32                # it claims halves, but half textures are reported to give nonsense
    max_work_group_size: 128       # its limit is unknown; GLES 3.1 promises this much
    max_dispatch_ms: 100           # a slow GPU, whose time limit is unknown
