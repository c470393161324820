# Raspberry Pi 4 (V3D 4.2). From published limits: nobody has run this file on one yet.
/**:
  ros__parameters:
    backend_order: [gles]          # Mesa's GLES 3.1 is the board's usual driver
    precision: fp32                # V3D has no half arithmetic
    max_work_group_size: 256       # V3D's limit
    max_texture_size: 4096         # V3D's limit
    max_dispatch_ms: 100           # jobs are killed at 500 ms, and recovery can hang
