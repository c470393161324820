# PowerVR AXM-8-256. From published limits: nobody has run this file on one yet.
/**:
  ros__parameters:
    backend_order: [opencl, gles]  # the GPU has OpenCL 3.0, but some systems ship only EGL and GLES
    precision: fp32                # another PowerVR claims halves and gets them wrong
    max_work_group_size: 1024      # the published limit
    max_dispatch_ms: 200           # its time limit is unknown; other boards allow 500 ms
