# Intel Bay Trail (HD Graphics). From published limits: nobody has run this file on one yet.
/**:
  ros__parameters:
    backend_order: [gles]          # GLES 3.0 only, so the kernels run as fragment shaders
    precision: fp32                # it has no half arithmetic
    max_texture_size: 8192         # it claims 16384, but is reported right only at half that
    max_dispatch_ms: 200           # its time limit is unknown; other boards allow 500 ms
