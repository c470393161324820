# PowerVR AXM-8-256. From published limits: nobody has run this file on the board yet.
/**:
  ros__parameters:
    backend_order: [opencl, gles]  # OpenCL 3.0 is not on every image; GLES 3.2 is
    precision: fp32                # another PowerVR claims halves and gets them wrong
    max_work_group_size: 1024      # the published limit
