# A desktop or laptop GPU. From published limits: it has run only on an NVIDIA H100.
/**:
  ros__parameters:
    backend_order: [opencl, gles]  # vendors' drivers have OpenCL; Mesa has GLES
    precision: fp32                # these models hardly strain its memory
    max_work_group_size: 256       # every such GPU takes this many
    max_dispatch_ms: 20000         # splitting assumes a GPU over 100 times slower
